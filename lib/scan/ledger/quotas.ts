import pLimit from "p-limit";
import { RespoolError } from "../../util/errors.js";
import { derivedId } from "../../util/runtime.js";
import { WriteConflictError } from "../../storage/errors.js";
import type { Write } from "../../storage/ports.js";
import type { Ledger } from "./ledger.js";
import { guardedWrite, recordIn } from "./rows.js";

const longestWaitMs = 150_000;
const reservationSeconds = 0.25;
const triesOnConflict = 20;

/** Slots in time that this process has reserved and not used. */
interface Reservation {
  nextAt: number;
  left: number;
}

export function stepMustWait(reason: string): RespoolError {
  return new RespoolError("unavailable", "scan-waits", reason, "Nothing: the step waits.");
}

/** Limits on a whole scan, each kept in one row that all processes share. */
export class Quotas {
  private readonly reservations = new Map<string, Reservation>();
  /** Steps in one process take turns, so that only processes contend for a row. */
  private readonly oneAtATime = pLimit(1);

  private checkedAt = 0;
  /** As of the last `checkCancelled`. */
  cancelled = false;

  constructor(private readonly ledger: Ledger) {}

  /** Lets a long step notice a cancel. It costs a process at most one request a second, and a quick step none. */
  async checkCancelled(stepStartedAt: number): Promise<void> {
    const now = this.ledger.store.runtime.now().getTime();
    if (now - Math.max(stepStartedAt, this.checkedAt) < 1000) return;
    this.checkedAt = now;
    if ((await this.ledger.head())?.state === "cancelled") this.cancelled = true;
  }

  async pace(name: "requests" | "driver", perSecond: number): Promise<void> {
    const { runtime } = this.ledger.store;
    const slot = await this.oneAtATime(async () => {
      let held = this.reservations.get(name);
      // Old slots are dropped, or processes could save them up and burst together.
      if (!held?.left || held.nextAt < runtime.now().getTime() - reservationSeconds * 1000) {
        held = await this.retryOnConflict(() => this.reserve(`pace-${name}`, perSecond));
        this.reservations.set(name, held);
      }
      const { nextAt } = held;
      held.left--;
      held.nextAt += 1000 / perSecond;
      return nextAt;
    });
    const wait = slot - runtime.now().getTime();
    if (wait > 0) await runtime.sleep(wait);
  }

  async claim(key: string, most: number): Promise<boolean> {
    const { table } = this.ledger.store;
    const rowKey = `claim-${derivedId(key)}`;
    return this.oneAtATime(() =>
      this.retryOnConflict(async () => {
        // The count is read first: once it is full no key is added, so a refusal is final.
        const count = await this.read("cap");
        if (await table.get(this.ledger.partition, rowKey)) return true;
        if (count.value >= most) return false;
        await table.transact([
          count.set(count.value + 1),
          { kind: "insert", row: this.ledger.row(rowKey, 1) },
        ]);
        return true;
      }),
    );
  }

  private async reserve(rowKey: string, perSecond: number): Promise<Reservation> {
    const { runtime, table } = this.ledger.store;
    const freeFrom = await this.read(rowKey);
    const now = runtime.now().getTime();
    if (freeFrom.value - now > longestWaitMs) throw stepMustWait("The scan is at its rate limit.");
    const reservation = {
      nextAt: Math.max(now, freeFrom.value),
      left: Math.ceil(perSecond * reservationSeconds),
    };
    await table.write(freeFrom.set(reservation.nextAt + (reservation.left * 1000) / perSecond));
    return reservation;
  }

  private async read(rowKey: string): Promise<{ value: number; set(value: number): Write }> {
    const stored = await this.ledger.store.table.get(this.ledger.partition, rowKey);
    return {
      value: stored ? (recordIn(stored) as number) : 0,
      set: (value) => guardedWrite(this.ledger.row(rowKey, value), stored?.etag),
    };
  }

  private async retryOnConflict<T>(attempt: () => Promise<T>): Promise<T> {
    const { runtime } = this.ledger.store;
    for (let tries = 1; ; tries++) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof WriteConflictError) || tries === triesOnConflict) throw error;
        await runtime.sleep(runtime.random() * 50 * tries);
      }
    }
  }
}
