import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { forAll } from "../../../lib/util/concurrency.js";
import { listInstances } from "../../../lib/instances/list/list.js";
import { isResult, isTask } from "../../../lib/history/events.js";
import { Api, instance, ok } from "../../support/api.js";
import { size } from "../../support/size.js";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";

const rig = new Rig({ hosts: 3, leaseSeconds: 5 });

interface Order {
  name: string;
  input: unknown;
  output: unknown;
  events?: [string, unknown][];
}

const steps = (label: string, count: number) =>
  Array.from({ length: count }, (_, value) => ({ label, value }));
const large = "0123456789".repeat(5000);

const kinds: ((label: string) => Order)[] = [
  (label) => ({ name: "chain", input: steps(label, 5), output: [0, 1, 2, 3, 4] }),
  (label) => ({ name: "fanOut", input: steps(label, 6), output: [0, 1, 2, 3, 4, 5] }),
  (label) => ({ name: "retried", input: { label, fails: 2, attempts: 3 }, output: label }),
  (label) => ({
    name: "catches",
    input: { label, fails: 99 },
    output: expect.objectContaining({ errorType: "OutOfStock" }),
  }),
  () => ({ name: "approval", input: 1000, output: "timed out" }),
  (label) => ({ name: "approval", input: 86_400_000, events: [["answer", label]], output: label }),
  (label) => ({ name: "tree", input: { widths: [2, 2], leaf: { label, value: 7 } }, output: [7, 7, 7, 7] }),
  (label) => ({
    name: "parent",
    input: { name: "chain", input: [{ label, fails: 1 }], attempts: 2 },
    output: [label],
  }),
  () => ({ name: "eternal", input: { left: 3, state: "abc" }, output: 3 }),
  () => ({ name: "echoes", input: large, output: large }),
];

const count = size({ usual: 150, full: 500 });

test(`three hosts finish ${count} mixed orchestrations while one is killed every few seconds`, async () => {
  const orders = new Map(
    Array.from({ length: count }, (_, n) => [`order-${n}`, kinds[n % kinds.length]!(`order-${n}`)]),
  );
  let [kills, over] = [0, false];
  const killer = (async () => {
    while (!over) {
      await sleep(3000);
      const victim = rig.hosts[kills++ % 3]!;
      await victim.kill();
      await victim.restart();
    }
  })();

  // As a runbook would: the same key to any host, until one answers.
  let turn = 0;
  const send = (path: string, json: unknown) =>
    waitFor(
      () =>
        ok(new Api(rig.hosts[turn++ % 3]!).post(path, json, {}, { "Idempotency-Key": path })).then(
          () => true,
        ),
      {
        timeoutMs: 300_000,
      },
    );
  const unfinished = async () =>
    (await listInstances(rig.hub, { filter: { runtimeStatus: ["Pending", "Running"] }, top: 1 })).instances
      .length;
  try {
    await forAll(
      orders,
      async ([id, { name, input, events = [] }]) => {
        await send(`orchestrators/${name}/${id}`, input);
        for (const [event, data] of events) await send(instance(id, `raiseEvent/${event}`), data);
      },
      8,
    );
    await waitFor(async () => (await unfinished()) === 0, { timeoutMs: 600_000, intervalMs: 1000 });
  } finally {
    over = true;
    await killer;
  }
  await rig.drained();

  expect(kills).toBeGreaterThanOrEqual(3);
  expect(await unfinished()).toBe(0);
  await forAll(
    orders,
    async ([id, { output, events = [] }]) => {
      expect(await rig.api.status(id)).toMatchObject({ instanceId: id, runtimeStatus: "Completed", output });
      expect(await rig.api.replay(id)).toEqual({
        changed: false,
        replayed: true,
        before: expect.anything(),
        after: expect.anything(),
      });
      const history = (await rig.hub.histories.read(id))!.events;
      for (const rows of [history.filter(isTask), history.filter(isResult)]) {
        expect(new Set(rows.map(({ taskId }) => taskId)).size).toBe(rows.length);
      }
      expect(history.filter(({ type }) => type === "EventRaised")).toHaveLength(events.length);
    },
    4,
  );
  expect((await ok(rig.api.get("poison"))).messages).toEqual([]);
  console.info(`${kills} kills`);
});
