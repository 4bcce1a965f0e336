// What must hold once the faults have stopped and nothing is left to happen.
import assert from "node:assert/strict";
import { Replay, replayHistory } from "../../../lib/engine/replay/replay.js";
import type { Registry } from "../../../lib/engine/registry.js";
import { isEnding, isSignal, startIdOf, type HistoryEvent } from "../../../lib/history/events.js";
import { Progress } from "../../../lib/history/progress.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { instanceIdOf } from "../../../lib/hub/names.js";
import { blobsIn, blobsOf } from "../../../lib/hub/payloads.js";
import { eachRow } from "../../../lib/storage/rows.js";
import { unreadEvent, type Callers } from "./callers.js";
import { Interpreter } from "./interpreter.js";
import { keyInError, type Input, type Output } from "./orchestrator.js";
import type { Programs } from "./program.js";
import type { Execution, Witness } from "./witness.js";

/** Each accepted start ran to an ending, and no refused one ran. */
export function checkStarts(callers: Callers, witness: Witness): void {
  assert.equal(callers.waiting, 0, "A caller never got an answer");
  for (const { instanceId, startId, answers } of callers.starts) {
    const last = witness.lastExecutionOf(startId);
    if (callers.cutShort.has(instanceId) && witness.purged.has(startId)) continue;
    if (answers.includes("accepted")) assert(last, `An accepted start of ${instanceId} never ran`);
    else assert(!last || answers.includes("error"), `A refused start of ${instanceId} ran`);
    assert(!last || last.ending?.type === "ExecutionCompleted", `A start of ${instanceId} never ended`);
  }
}

/** Each execution that ever ended did so in a way that its program allows. */
export function checkEndings(callers: Callers, witness: Witness, programs: Programs): void {
  const unread = new Map(callers.events);
  const interpreter = new Interpreter({
    lost: witness.lostActivities > 0,
    takeEvent(name, key) {
      assert(
        unread.get(key as string) === name,
        `The event ${String(key)} was read twice, or never sent as ${name}`,
      );
      unread.delete(key as string);
    },
  });
  for (const { instanceId, start, ending } of witness.executions.values()) {
    if (ending?.type !== "ExecutionCompleted") continue;
    const input = JSON.parse(start!.input!) as Input;
    const program = programs.byLabel.get(input.program)!;
    if (ending.status === "Completed") {
      const output = JSON.parse(ending.result!) as Output;
      assert(output.padding.length === program.padding, `The output of ${instanceId} is damaged`);
      interpreter.checkCompleted(program, input.run, output.seen);
    } else if (ending.status === "Failed") {
      interpreter.checkFailed(program, input.run, keyInError(ending.failure!.ErrorMessage));
    } else assert(callers.terminated.has(input.run.split(".")[0]!), `Nobody terminated ${instanceId}`);
  }
}

/** What one generation leaves unread, the next one has. */
export function checkCarriedEvents(witness: Witness): void {
  const left = new Map<string, (string | undefined)[]>();
  for (const { instanceId, start, events } of witness.executions.values()) {
    const ids = events.flatMap((event) =>
      event.type === "EventRaised" && event.name === unreadEvent ? [event.signalId] : [],
    );
    const kept = (left.get(startIdOf(start!)) ?? []).every((id) => ids.includes(id));
    assert(kept, `${instanceId} loses an event when it continues as new`);
    left.set(startIdOf(start!), ids);
  }
}

/** Signals that were sent in turn are recorded in turn, and one start never has a later one without the earlier. */
export function checkOrder({ sequences }: Callers, witness: Witness): void {
  const byStart = new Map<string, string[]>();
  for (const { start, events } of witness.executions.values()) {
    const ids = events.flatMap((event) => (isSignal(event) ? [event.signalId!] : []));
    const earlier = byStart.get(startIdOf(start!)) ?? [];
    byStart.set(startIdOf(start!), [...new Set([...earlier, ...ids])]);
    for (const sent of sequences) {
      const places = ids.map((id) => sent.indexOf(id)).filter((place) => place >= 0);
      const rises = places.every((place, n) => n === 0 || place > places[n - 1]!);
      assert(rises, `Signals are recorded in the order ${places.join(", ")}`);
    }
  }
  for (const sent of sequences) {
    for (const ids of byStart.values()) {
      const places = ids.map((id) => sent.indexOf(id)).filter((place) => place >= 0);
      const unbroken = places.every((place, n) => place === places[0]! + n);
      assert(unbroken, `A signal is lost or overtaken: one start has ${places.join(", ")}`);
    }
  }
}

/** An accepted event is recorded, or waits for a rewind of an instance that has ended. Nothing else waits. */
export async function checkInbox(
  hub: TaskHub,
  callers: Callers,
  witness: Witness,
  replaysEnded: boolean,
): Promise<void> {
  const inbox = hub.inbox;
  const kept = new Set<string | undefined>();
  for await (const { partitionKey, cells } of eachRow(inbox.table, {})) {
    const id = instanceIdOf(partitionKey);
    const ending = witness.lastExecutionOf(cells.StartId as string)?.ending;
    assert(cells.Type === "EventRaised" && ending, `${String(cells.Type)} still waits for ${id}`);
    kept.add(cells.SignalId as string);
  }
  for (const { events } of witness.executions.values())
    for (const event of events) if (isSignal(event)) kept.add(event.signalId);
  for (const [signalId, id] of callers.acceptedEvents) {
    const replaced = callers.starts.filter(({ instanceId }) => instanceId === id).length > 1;
    const mayBeGone = replaced || replaysEnded || witness.firstPurgedAt.has(id);
    assert(kept.has(signalId) || mayBeGone, `An accepted event for ${id} is lost`);
  }
}

/** No purged start is back, and a recursive purge left no descendant of any generation. */
export async function checkPurges(hub: TaskHub, callers: Callers, witness: Witness): Promise<void> {
  const executions = [...witness.executions.values()];
  const stands = async (instanceId: string, startId: string) => {
    const [row, start] = [await hub.instances.get(instanceId), await hub.histories.start(instanceId)];
    return row?.startId === startId || (start !== undefined && startIdOf(start) === startId);
  };
  for (const [startId, instanceId] of witness.purged)
    assert(!(await stands(instanceId, startId)), `A purged start of ${instanceId} is back`);

  for (const { instanceId, at } of callers.purgedFamilies) {
    // A start that took the id after the purge began, or one that another purge took alone, is not this purge's.
    const starts = callers.starts.filter((start) => start.instanceId === instanceId);
    if (starts.length > 1 || (witness.firstPurgedAt.get(instanceId) ?? at) < at) continue;
    const family = new Set([instanceId]);
    for (const { instanceId: id, start } of executions) {
      if (!family.has(start!.parent?.OrchestrationInstance.InstanceId ?? "")) continue;
      family.add(id);
      assert(!(await stands(id, startIdOf(start!))), `A recursive purge of ${instanceId} leaves ${id}`);
    }
  }
}

/** Only a fault may leave a blob that nothing names. */
export async function checkBlobs(hub: TaskHub): Promise<void> {
  for (const { name } of (await hub.payloads.container.list("")).blobs) {
    const instanceId = name.split("/")[0]!;
    const [row, history] = [await hub.instances.get(instanceId), await hub.histories.read(instanceId)];
    const named = [...blobsIn(row?.input, row?.output, row?.customStatus), ...blobsOf(history?.events ?? [])];
    const waiting = (await hub.inbox.read(instanceId)).entries.map(({ blob }) => blob);
    assert([...named, ...waiting].includes(name), `Nothing names the blob ${name}`);
  }
}

/** The engine commits some episodes before it runs the code, on its own word that the code will ask for nothing. */
function checkEpisodes(registry: Registry, { instanceId, start }: Execution, events: HistoryEvent[]): void {
  const replay = Replay.of(registry, start!, () => undefined)!;
  const progress = new Progress();
  for (const [index, event] of events.entries()) {
    if (event.type === "ExecutionTerminated") return;
    replay.feed(event, true);
    progress.add(event);
    const leavesOut =
      event.type === "OrchestratorCompleted" && replay.unrecorded.size > 0 && !progress.suspension;
    assert(!leavesOut, `The episode of ${instanceId} that ends at row ${index} leaves out a task`);
  }
}

async function checkInstance(
  hub: TaskHub,
  registry: Registry,
  instanceId: string,
  seen?: Execution,
): Promise<void> {
  const [row, history] = [await hub.instances.get(instanceId), await hub.histories.read(instanceId)];
  assert(
    row && history,
    `${instanceId} is only in ${row ? `Instances, as ${row.runtimeStatus}` : "History"}`,
  );
  const events = await hub.payloads.loadAll(history.events);
  const ending = events.find(isEnding);
  assert(ending?.type === "ExecutionCompleted", `${instanceId} never ends`);
  assert.equal(events.length, seen?.events.length, `The history of ${instanceId} is not what was committed`);

  const replay = replayHistory(registry, events)!;
  assert.equal(replay.mismatch, undefined, `${instanceId} does not replay: ${replay.mismatch}`);
  checkEpisodes(registry, seen!, events);
  const terminated = ending.status === "Terminated";
  assert(terminated || replay.finished, `${instanceId} ended, and its replay does not`);

  const disagrees = (what: string) => `Instances and History disagree on the ${what} of ${instanceId}`;
  assert.equal(row.runtimeStatus, ending.status, disagrees("status"));
  assert.equal(row.executionId, history.sentinel.executionId, disagrees("execution"));
  assert.equal(row.completedTime, ending.timestamp, disagrees("completion time"));
  assert((await hub.instances.inputOf(row)) === seen?.start?.input, disagrees("input"));
  const output = await hub.payloads.read(row.output);
  assert(
    ending.failure ? output?.includes(ending.failure.ErrorMessage) : output === ending.result,
    disagrees("output"),
  );
  // A status outlives continue-as-new only in the row, so a replay that sets none says nothing.
  const status = await hub.payloads.read(row.customStatus);
  assert(replay.customStatus === undefined || status === replay.customStatus, disagrees("custom status"));
}

/** Every instance in either table has ended, replays from cold, and has a row that agrees with its history. */
export async function checkTables(hub: TaskHub, registry: Registry, witness: Witness): Promise<void> {
  const ids = new Set<string>();
  for (const table of [hub.instances.table, hub.histories.table]) {
    for await (const { partitionKey } of eachRow(table, {})) ids.add(instanceIdOf(partitionKey));
  }
  const latest = new Map(
    [...witness.executions.values()].map((execution) => [execution.instanceId, execution]),
  );
  for (const id of ids) await checkInstance(hub, registry, id, latest.get(id));
}
