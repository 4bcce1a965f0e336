import assert from "node:assert/strict";
import type { Operation } from "../../../lib/api/replies/operations.js";
import type { RewindPlan } from "../../../lib/api/replies/rewinds.js";
import { RespoolError } from "../../../lib/util/errors.js";
import type { Random } from "../random.js";
import { journalDays, type App, type Rig } from "./rig.js";
import { root } from "./story.js";

type Send = (app: App, origin: { id: string }) => Promise<Operation>;

export const instancesIn = ({ plan }: Operation) =>
  (plan as RewindPlan).instances.map((each) => each.instanceId);

/** Sends requests, and counts what became of them. */
export class Operator {
  readonly counts: Record<string, number> = {};

  constructor(
    private readonly rig: Rig,
    private readonly random: Random,
  ) {}

  /** Gives nothing if it is refused with one of `refusals`. A family that outruns it is asked again at rest. */
  async operate(what: string, send: Send, ...refusals: string[]): Promise<Operation | undefined> {
    let outcome = await this.attempt(send);
    if (outcome.error?.code === "instance-moved") {
      this.count("asked again at rest");
      await this.rig.rest();
      outcome = await this.attempt(send);
    }
    const { error } = outcome;
    assert(!error || refusals.includes(error.code), error?.message);
    this.count(error ? `refused: ${error.code}` : what);
    return error ? undefined : (outcome as Operation);
  }

  /** An ancestor that was no part of the operation may have started a child anew under one of its ids. */
  undo(operation: Operation, ...refusals: string[]): Promise<Operation | undefined> {
    const hasStrangers = operation.kind !== "repair" && !instancesIn(operation).includes(root);
    // Long timers can outlast the journal.
    const age = this.rig.world.clock.now - Date.parse(operation.createdTime);
    return this.operate(
      "undos",
      (app, origin) => app.operations.undo(operation.id, { force: true, sendersStopped: true }, origin),
      ...refusals,
      ...(this.rig.direct.hub.kind === "attached" ? ["child-may-start"] : []),
      ...(age > journalDays * 86_400_000 ? ["unknown-operation"] : []),
      ...(hasStrangers ? ["instance-replaced"] : []),
    );
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  /** Often the host dies in the request. The operation must then end with no more help. */
  private async attempt(send: Send): Promise<Pick<Operation, "error">> {
    const { rig, random } = this;
    const { world } = rig;
    const origin = { id: random.id() };
    const { faults } = world;
    let writes = random.chance(0.3) ? random.int(1, 14) : Infinity;
    world.script = (call) => (call.changes && --writes === 0 ? "crashAfter" : undefined);
    try {
      for (let tries = 0; tries < 100; tries++) {
        // A stage of a large family makes too many requests to get through faults that never let up.
        if (tries === 15) world.calm();
        const operation =
          (await rig.direct.operations.find(origin.id)) ?? (await rig.once((app) => send(app, origin)));
        if (!operation) continue;
        if (operation.state !== "running") return operation;
        await world.run(tries < 10 ? 2000 : 60_000);
        if (tries > 10) await rig.once((app) => app.operations.maintain());
      }
    } catch (error) {
      if (!(error instanceof RespoolError)) throw error;
      return { error };
    } finally {
      if (writes <= 0) this.count("operations cut short on purpose");
      world.script = undefined;
      world.faults = faults;
    }
    assert.fail("An operation never ends");
  }
}
