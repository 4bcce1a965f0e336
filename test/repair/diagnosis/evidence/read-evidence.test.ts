import { expect, test } from "vitest";
import { systemRuntime } from "../../../../lib/util/runtime.js";
import { Registry } from "../../../../lib/engine/registry.js";
import { pendingState } from "../../../../lib/history/projection.js";
import { eventRow } from "../../../../lib/hub/tables/event-rows.js";
import { packCommits } from "../../../../lib/hub/tables/histories.js";
import { TaskHub } from "../../../../lib/hub/hub.js";
import { examine } from "../../../../lib/repair/diagnosis/findings/examine.js";
import { readEvidence } from "../../../../lib/repair/diagnosis/evidence/read-evidence.js";
import { plant } from "../../../scenarios/stuck/planting.js";
import { MemoryStore, type Call } from "../../../simulation/memory-storage.js";
import { child, childOf, ended, episode, executionId, longAgo, started } from "../histories.js";

async function openHub(beforeCall: (call: Call) => unknown = () => undefined) {
  const carry = async (call, apply) => (await beforeCall(call), apply());
  const storage = new MemoryStore(Date.now).connect({ carry, shortPage: () => undefined });
  const names = { name: "Hub", alias: "Hub", connection: "Storage" };
  const hub = new TaskHub({ ...names, runtime: systemRuntime(), storage, kind: "own", writable: true });
  await Promise.all(
    [hub.histories.table, hub.instances.table, hub.payloads.container].map((r) => r.create()),
  );
  return hub;
}

async function appendToParent(hub: TaskHub, events) {
  let sentinel = (await hub.histories.sentinel("parent"))!;
  const row = (event, n) => eventRow("parent", executionId, sentinel.checkpoint!.length + n, event);
  for (const batch of packCommits(events.map((event, n) => ({ kind: "insert", row: row(event, n) })))) {
    const checkpoint = { length: sentinel.checkpoint!.length + batch.length };
    sentinel = await hub.histories.commit("parent", batch, sentinel, { ...sentinel, checkpoint });
  }
}

async function faultsOf(hub: TaskHub, id: string) {
  const options = { registry: new Registry(), cutoff: Infinity, statusCutoff: Infinity };
  return examine(await readEvidence(hub, id, options));
}

test.for([
  ["derived ids, which are read by the page", `${executionId}:`, 20],
  ["ids of their own", "kid-", 1220],
] as const)("a lost result is found behind 1,200 running children with %s", async ([, prefix, mostReads]) => {
  let reads = 0;
  const hub = await openHub(() => reads++);
  const children = Array.from({ length: 1201 }, (_, n) => child(n, prefix + n));
  await plant(hub, "parent", episode(started("parent")));
  await appendToParent(hub, episode(...children));
  for (const { instanceId } of children.slice(0, -1))
    await hub.instances.put({ ...pendingState(started(instanceId), 1), runtimeStatus: "Running" }, undefined);
  await plant(hub, `${prefix}1200`, episode(started(`${prefix}1200`, childOf("parent", 1200)), ended()));

  reads = 0;
  expect(await faultsOf(hub, "parent")).toMatchObject([
    { fix: { action: "send-child-results", taskIds: [1200] } },
  ]);
  expect(reads).toBeLessThan(mostReads);
});

test("a parent that moves while its children are read keeps the finding of the one that it has not heard", async () => {
  let move;
  const hub = await openHub(({ subject, method }) => subject === "heard" && method === "get" && move?.());
  await plant(hub, "parent", episode(started("parent"), child(0, "heard"), child(1, "lost")));
  for (const [n, id] of ["heard", "lost"].entries())
    await plant(hub, id, episode(started(id, childOf("parent", n)), ended()));
  const result = { type: "SubOrchestrationInstanceCompleted", timestamp: longAgo, taskId: 0 } as const;
  move = () => ((move = undefined), appendToParent(hub, episode(result)));

  expect(await faultsOf(hub, "parent")).toMatchObject([{ fix: { taskIds: [1] } }]);
});

test("a blob that has just been uploaded is only suspected, whatever the grace", async () => {
  const hub = await openHub();
  await hub.payloads.put("starting/input-1.json.gz", "1");
  expect(await faultsOf(hub, "starting")).toMatchObject([
    { finding: { kind: "orphan-blobs", certainty: "suspected" } },
  ]);
});
