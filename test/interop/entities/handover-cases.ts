import { expect } from "vitest";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { largeText } from "../../recorded/recording.js";
import type { Peer } from "../peer/peer.js";
import type { Json, Operation, Step } from "../peer/program.js";
import { atGate, becomes, gate, get, outputOf, post, push, queues, stateOf } from "./steps.js";

/** The runtime that has the hub, as its own client drives it. */
export interface Side {
  /** Serves only to read. */
  readonly peer: Peer;
  readonly hub: TaskHub;
  /** The .NET SDKs take back what a failed operation did, and the JavaScript SDK does not. */
  readonly rollsBack: boolean;
  start(id: string, steps: Step): Promise<unknown>;
  openGate(id: string): Promise<unknown>;
  signal(key: string, op: Operation, input?: Json): Promise<unknown>;
}

/** It runs on the first runtime, and gives what is to run on the second. `id` is for its instances and its entities. */
export type HandoverCase = (first: Side, id: string) => Promise<(second: Side) => Promise<void>>;

async function run(side: Side, id: string, steps: Step): Promise<Json> {
  await side.start(id, steps);
  return outputOf(side.peer, id);
}

async function pause(side: Side, id: string, steps: Step): Promise<void> {
  await side.start(id, steps);
  await atGate(side.peer, id);
}

async function goOn(side: Side, id: string): Promise<Json> {
  await side.openGate(id);
  return outputOf(side.peer, id);
}

export const idleCases: Record<string, HandoverCase> = {
  async "a large state"(first, id) {
    await first.signal(id, "push", largeText);
    await becomes(first.hub, id, [largeText]);
    return async (second) => {
      expect(await run(second, id, [push(id, 2), get(id)])).toEqual([2, [largeText, 2]]);
    };
  },

  /** Every handover uses the same two, so they also go there and back. */
  async "signals between entities"(first, id) {
    const pass = (value: string): Step => ({ signal: "relay", op: "pass", input: { to: "relayed", value } });
    const relay = async (side: Side, values: string[]) => {
      const before = ((await stateOf(side.hub, "relayed")) ?? []) as Json[];
      await run(side, values[0]!, values.map(pass));
      await becomes(side.hub, "relayed", [...before, ...values]);
    };
    await relay(first, [`${id} 1`, `${id} 2`]);
    return (second) => relay(second, [`${id} 3`, `${id} 4`]);
  },
};

/** An orchestration that has called an entity goes on with the second runtime. */
export const midRunCases: Record<string, HandoverCase> = {
  async "one sender's order"(first, id) {
    await pause(first, id, [
      post(id, 1),
      post(id, 2),
      push(id, 3),
      post(id, 4),
      gate,
      post(id, 5),
      post(id, 6),
      get(id),
    ]);
    await becomes(first.hub, id, [1, 2, 3, 4]);
    return async (second) => {
      expect((await goOn(second, id))![7]).toEqual([1, 2, 3, 4, 5, 6]);
    };
  },

  async "a held lock, with signals, a call and half a lock waiting for it"(first, id) {
    const [a, b, c] = [`${id}-a`, `${id}-b`, `${id}-c`];
    await pause(first, id, {
      lock: [b, c],
      do: [push(b, "held"), gate, push(b, "still held"), push(c, "too")],
    });
    await first.start(`${id} caller`, [post(b, 1), post(b, 2), push(b, 3)]);
    await queues(first.hub, b, 3);
    await first.signal(b, "push", "client");
    await queues(first.hub, b, 4);
    await first.start(`${id} locker`, { lock: [a, b], do: [push(a, "locker"), get(b)] });
    await queues(first.hub, b, 5);
    return async (second) => {
      await second.signal(a, "push", "late");
      await second.signal(c, "push", "late");
      for (const key of [a, c]) await queues(second.hub, key, 1);
      expect(await goOn(second, id)).toEqual([1, [null, null], 2, 1]);
      expect(await outputOf(second.peer, `${id} caller`)).toEqual([null, null, 5]);
      expect(await outputOf(second.peer, `${id} locker`)).toEqual([
        1,
        ["held", "still held", 1, 2, 3, "client"],
      ]);
      await becomes(second.hub, a, ["locker", "late"]);
      await becomes(second.hub, c, ["too", "late"]);
      expect(await run(second, `${id} free`, { lock: [a, b, c], do: { value: "free" } })).toBe("free");
    };
  },

  async "a critical section that is over, and another"(first, id) {
    const section = (input: number): Step => ({ lock: [id, `${id}-b`], do: push(id, input) });
    await pause(first, id, [section(1), gate, section(2), get(id)]);
    return async (second) => {
      expect(await goOn(second, id)).toEqual([1, [null, null], 2, [1, 2]]);
    };
  },

  async "a deleted entity"(first, id) {
    await pause(first, id, [push(id, 1), { counter: id, op: "delete" }, gate, push(id, 2), get(id)]);
    return async (second) => {
      await becomes(second.hub, id, null);
      expect(await goOn(second, id)).toEqual([1, null, [null, null], 1, [2]]);
    };
  },

  async "a failed operation"(first, id) {
    const fail = (input: number): Step => ({
      try: { counter: id, op: "fail", input },
      catch: { value: "caught" },
    });
    await pause(first, id, [push(id, 0), fail(1), gate, fail(2), get(id)]);
    return async (second) => {
      const kept = [0, ...(first.rollsBack ? [] : [1]), ...(second.rollsBack ? [] : [2])];
      expect(await goOn(second, id)).toEqual([1, "caught", [null, null], "caught", kept]);
    };
  },
};
