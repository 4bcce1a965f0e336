import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { EventType, HistoryEvent } from "../../../lib/history/events.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { largeText } from "../../recorded/recording.js";
import { startAzurite, type TestStorage } from "../../support/azurite.js";
import { waitFor } from "../../support/wait.js";
import { openHub } from "../hubs.js";
import { peerKinds, startPeer, type Peer } from "../peer/peer.js";
import type { Json, Step } from "../peer/program.js";

let storage: TestStorage;
beforeAll(async () => void (storage = await startAzurite()));
afterAll(() => storage.stop());

describe.for(peerKinds)("the %s runtime accepts our messages", (kind) => {
  let peer: Peer;
  let hub: TaskHub;
  beforeAll(async () => {
    peer = await startPeer(kind, { connectionString: storage.connectionString, hub: kind });
    hub = openHub(storage.connectionString, kind);
  });
  afterAll(() => peer.kill());

  function send(instanceId: string, fields: Partial<HistoryEvent>, executionId?: string) {
    const event = { timestamp: new Date().toISOString(), ...fields } as HistoryEvent;
    return hub.queues.send({ id: hub.runtime.newId(), instanceId, executionId, event });
  }

  /** Gives the execution id, once the first episode is in history. */
  async function startWaiting(id: string, steps: Step): Promise<string> {
    await peer.start("Order", { steps }, { id });
    await peer.waitForStatus(id, "Running");
    return (await hub.histories.sentinel(id))!.executionId;
  }

  test.concurrent.for<[string, Json]>([
    ["small", { total: 12 }],
    ["large", largeText],
  ])("a child's start with tags and a %s input, and the child reports", async ([size, input]) => {
    const [parentId, id] = [`parent-${size}`, `child-${size}`];
    const parentExecution = await startWaiting(parentId, { child: "Child", id, steps: { event: "Never" } });
    await peer.waitForStatus(id, "Running");

    const executionId = hub.runtime.newId();
    const start = {
      type: "ExecutionStarted",
      name: "Child",
      version: "",
      input: JSON.stringify({ steps: { value: "$input" }, input }),
      instance: { InstanceId: id, ExecutionId: executionId },
      parent: {
        Name: "Order",
        OrchestrationInstance: { InstanceId: parentId, ExecutionId: parentExecution },
        TaskScheduleId: 0,
      },
      tags: { team: "billing" },
      startId: executionId,
    } as const;
    await send(id, start, executionId);

    expect(await peer.waitForEnd(parentId)).toMatchObject({ runtimeStatus: "Completed", output: input });
    expect((await peer.state(id))?.Tags).toEqual({ team: "billing" });
  });

  test.concurrent("an activity call", async () => {
    await peer.rule("call", "A", { wait: true, times: 1 });
    const executionId = await startWaiting("call", { call: "A" });
    await peer.waitForCalls("call", "A");
    const input = JSON.stringify([{ tag: "call", input: 7 }]);
    await send("call", { type: "TaskScheduled", taskId: 0, name: "A", version: "", input }, executionId);
    expect((await peer.waitForEnd("call")).output).toBe("A(7)");
  });

  const failure = { ErrorType: "Error", ErrorMessage: "it broke", Properties: { code: 7 } };
  const failed = { reason: "it broke", failure };
  const child: Step = { child: "Child", steps: { event: "Never" } };
  // In-process C# takes a failure's message only from a serialized .NET exception, which we never write.
  const broke = expect.stringContaining(kind === "plain" ? "it broke" : 'failed: ""');
  test.concurrent.for<[EventType, object, Step, unknown]>([
    ["TaskCompleted", { result: "12" }, { call: "A" }, 12],
    ["TaskFailed", failed, { call: "A" }, broke],
    ["SubOrchestrationInstanceCompleted", { result: JSON.stringify(largeText) }, child, largeText],
    ["SubOrchestrationInstanceFailed", failed, child, broke],
    ["TimerFired", { fireAt: new Date().toISOString() }, { timer: 86_400_000 }, null],
  ])("the result %s", async ([type, fields, step, value]) => {
    const id = type;
    await peer.rule(id, "A", { wait: true });
    const executionId = await startWaiting(id, [{ try: step, catch: { value: "$error" } }]);
    await send(id, { type, ...fields, taskId: 0 } as HistoryEvent, executionId);
    expect(await peer.waitForEnd(id)).toMatchObject({ runtimeStatus: "Completed", output: [value] });
  });

  test.concurrent("suspend, resume, a wake-up and terminate", async () => {
    const id = "signals 😀";
    const executionId = await startWaiting(id, { event: "Never" });
    await send(id, { type: "ExecutionSuspended", reason: "review", signalId: "1" });
    await peer.waitForStatus(id, "Suspended");
    await send(id, { type: "ExecutionResumed", reason: "reviewed" });
    await peer.waitForStatus(id, "Running");
    await send(id, { type: "GenericEvent", data: "wake" }, executionId);
    await waitFor(async () => (await peer.history(id)).some((event) => event.Data === "wake"));
    await send(id, { type: "ExecutionTerminated", reason: "cancelled", recursive: true });
    expect(await peer.waitForEnd(id)).toMatchObject({ runtimeStatus: "Terminated", output: "cancelled" });
  });

  test("events that wait in the queue together arrive in the order in which they were sent", async () => {
    const numbers = Array.from({ length: 24 }, (_, number) => number);
    await startWaiting("ordered", { repeat: numbers.length, do: { event: "Next" } });
    await peer.stopWorker();
    for (const number of numbers) {
      await send("ordered", { type: "EventRaised", name: "Next", input: String(number) });
    }
    await peer.startWorker();
    expect((await peer.waitForEnd("ordered")).output).toEqual(numbers);
  });
});
