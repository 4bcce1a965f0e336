import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { EmptyQueues } from "../../../lib/engine/bindings/empty-queues.js";
import type { Storage } from "../../../lib/storage/ports.js";
import { systemRuntime } from "../../../lib/util/runtime.js";

/** Each count waits for the test to answer it. */
function watched(): { queues: EmptyQueues; asked: string[]; answer: (count: number) => Promise<void> } {
  const asked: string[] = [];
  const open: ((count: number) => void)[] = [];
  const queue = (name: string): object => ({
    approximateCount: () => new Promise((resolve) => (asked.push(name), open.push(resolve))),
  });
  const runtime = { ...systemRuntime(), sleep: async () => undefined };
  async function answer(count: number): Promise<void> {
    await setImmediate();
    open.shift()!(count);
  }
  return { queues: new EmptyQueues({ runtime, storage: { queue } as Storage }), asked, answer };
}

test("those who wait together share a count, and a message in the poison queue keeps them waiting", async () => {
  const { queues, asked, answer } = watched();
  const both = Promise.all([queues.wait("out", 0), queues.wait("out", 0)]);
  for (const count of [0, 1]) await answer(count);
  expect([await both, asked]).toEqual([
    [false, false],
    ["out", "out-poison"],
  ]);
});

test("a count that was asked for before a message was sent says nothing of that message", async () => {
  const { queues, answer } = watched();
  const early = queues.wait("out", 0);
  await setImmediate();
  const late = queues.wait("out", 0);
  for (const count of [0, 1, 0]) await answer(count);
  expect([await early, await late]).toEqual([true, false]);
});
