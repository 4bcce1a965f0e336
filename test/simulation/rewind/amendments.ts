// Edits that leave a program's possible endings as they are, so that the interpreter can still judge them.
import assert from "node:assert/strict";
import type { RewindPlan } from "../../../lib/api/replies/rewinds.js";
import type { RewindRequest } from "../../../lib/api/rewind-options.js";
import { isResult } from "../../../lib/history/events.js";
import { Progress } from "../../../lib/history/progress.js";
import { sendSignal } from "../../../lib/instances/signals.js";
import { resumeOthers } from "../../../lib/repair/resume-family.js";
import { pad } from "../engine/orchestrator.js";
import type { Random } from "../random.js";
import { stateOf } from "./checks.js";
import type { Rig } from "./rig.js";

/** Any activity may fail in these words. */
const error = "its process ended or lost the message";

/** Usually none. An outcome goes to the first activity that has a row at `index` or after it. */
export async function amendmentFor(
  rig: Rig,
  random: Random,
  id: string,
  index: number,
): Promise<Partial<RewindRequest>> {
  if (random.chance(0.75)) return {};
  const { events } = await stateOf(rig.direct.own, id);
  const calls = new Map(
    events.flatMap((event) => (event.type === "TaskScheduled" ? [[event.taskId, event]] : [])),
  );
  const row = events.findIndex(
    (event, at) =>
      at >= index && (isResult(event) || event.type === "TaskScheduled") && calls.has(event.taskId),
  );
  // An activity gives back its input.
  const outcome = () =>
    random.chance(0.6) ? { result: calls.get(events[row]!.taskId)!.input!.slice(1, -1) } : { error };
  const input = {
    ...JSON.parse(Progress.of(events).start!.input!),
    note: pad(random.pick([1, 1, 1, 31_000])),
  };
  return {
    ...(row >= 0 && random.chance(0.7) && { to: { index: row }, ...outcome() }),
    ...(random.chance(0.3) && { input: JSON.stringify(input) }),
    ...(random.chance(0.3) && { suspended: true }),
  };
}

/** A suspended rewind shows the history that it wrote, since nothing runs. This checks that, and resumes the family. */
export async function checkAndResume(
  rig: Rig,
  id: string,
  request: RewindRequest,
  plan: RewindPlan,
): Promise<void> {
  const { own, hub, operations } = rig.direct;
  await rig.rest();
  for (const { instanceId } of plan.instances) {
    const { events, status } = await stateOf(own, instanceId);
    assert.equal(status, "Suspended", `${instanceId} is not suspended`);
    const since = events.slice(events.findLastIndex(({ type }) => type === "ExecutionSuspended"));
    assert(!since.some(({ type }) => /Scheduled|Created/.test(type)), `${instanceId} has called a task`);
    if (instanceId !== id) continue;
    if (request.input !== undefined) assert.equal(Progress.of(events).start!.input, request.input);
    const supplied = events.findLast((event) => "supplied" in event && event.supplied === request.reason);
    if (request.result !== undefined) assert.equal(supplied?.result, request.result);
    if (request.error !== undefined) assert.equal(supplied?.failure.ErrorMessage, request.error);
  }
  await resumeOthers(operations, hub, id, undefined);
  await sendSignal(own, id, { type: "ExecutionResumed" });
}
