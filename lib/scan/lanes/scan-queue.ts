import { z } from "zod";
import { invalid } from "../../util/errors.js";
import { checkFormat } from "../../util/format-version.js";
import type { Runtime } from "../../util/runtime.js";
import { MissingResourceError } from "../../storage/errors.js";
import type { Queue } from "../../storage/ports.js";
import { formatVersion, type Lane, type LedgerView } from "../ledger/model.js";

export const scanIdPattern = /^[\w-]{1,64}$/;

const messageSchema = z.object({
  format: z.literal(formatVersion),
  scan: z.string().regex(scanIdPattern),
  /** This message's own id, by which a lane names it. */
  call: z.string().min(1).max(64),
  /** Set when an invocation gave up on storage: how many have done so in a row. */
  waits: z.int().min(1).optional(),
});

/** Carries no work, only "look at this ledger", so a duplicate or a late one does no harm. */
export type ScanMessage = z.infer<typeof messageSchema>;

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function parseScanMessage(body: unknown): ScanMessage {
  const message = typeof body === "string" ? jsonIn(body) : body;
  const parsed = messageSchema.safeParse(message);
  if (parsed.success) return parsed.data;
  const versioned = z.object({ format: z.number() }).safeParse(message);
  if (versioned.success) checkFormat("A scan message", versioned.data.format, formatVersion);
  throw invalid(
    "bad-scan-message",
    "A message on the scan queue is not a scan message.",
    "Find what else writes to this queue.",
  );
}

export class ScanQueue {
  constructor(
    private readonly runtime: Runtime,
    readonly queue: Queue,
  ) {}

  async send(message: Omit<ScanMessage, "format">, delaySeconds = 0): Promise<void> {
    const text = JSON.stringify({ format: formatVersion, ...message });
    try {
      await this.queue.send(text, delaySeconds);
    } catch (error) {
      if (!(error instanceof MissingResourceError)) throw error;
      await this.queue.create();
      await this.queue.send(text, delaySeconds);
    }
  }

  /** Sends the lane's message, if it waits for one. */
  async sendFor(scan: string, { state, call = "", dueAt = 0 }: Lane): Promise<void> {
    if (state !== "called" && state !== "alarm") return;
    await this.send({ scan, call }, Math.max(0, dueAt - this.runtime.now().getTime()) / 1000);
  }

  /** Sends again the messages due by `dueBy`. The check frees the lanes of dead processes and fills idle ones. */
  async resend({ head, lanes }: LedgerView, dueBy: number): Promise<void> {
    const due = lanes.filter((lane) => (lane.dueAt ?? Infinity) <= dueBy);
    await Promise.all(due.map((lane) => this.sendFor(head.id, lane)));
    await this.requestCheck(head.id);
  }

  /** Makes some process read the ledger and fill its free lanes. */
  async requestCheck(scan: string): Promise<void> {
    await this.send({ scan, call: this.runtime.newId() });
  }
}

export async function queueLength(queue: Queue): Promise<number> {
  try {
    return await queue.approximateCount();
  } catch (error) {
    if (error instanceof MissingResourceError) return 0;
    throw error;
  }
}
