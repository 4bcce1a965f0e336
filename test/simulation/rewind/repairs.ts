import assert from "node:assert/strict";
import { checkRestored, stateOf } from "./checks.js";
import type { Operator } from "./operator.js";
import type { Rig } from "./rig.js";
import { root } from "./story.js";

const graceSeconds = 60;

function repairRoot(operator: Operator) {
  return operator.operate("repairs", (app, origin) =>
    app.repairs.repair(app.hub, root, { graceSeconds }, origin),
  );
}

/** For a root that has ended. */
export async function repairStaleStatus(rig: Rig, operator: Operator): Promise<void> {
  const { own } = rig.direct;
  const row = (await own.instances.get(root))!;
  const right = await stateOf(own, root);
  await own.instances.put(
    { ...row, runtimeStatus: "Running", output: undefined, completedTime: undefined },
    row,
  );
  const stale = await stateOf(own, root);
  await rig.world.run(2 * graceSeconds * 1000);
  const undo = await operator.undo((await repairRoot(operator))!);
  await rig.rest();
  assert.deepEqual(await stateOf(own, root), stale, "The status row is not restored");
  await operator.undo(undo!);
  assert.deepEqual(await stateOf(own, root), right);
}

/** On an attached hub, where a repair blanks rows. The root runs again, and loses the messages of its activities. */
export async function repairLostTasks(rig: Rig, operator: Operator): Promise<void> {
  const { world } = rig;
  const { own, hub, repairs } = rig.direct;
  const { messages } = world.store.queues.get(own.names.activities)!;
  const watch = world.afterCall;
  world.afterCall = (...call) => {
    const { resource, method, subject = "" } = call[0];
    if (method === "send" && resource === own.names.activities && subject.includes(`"InstanceId":"${root}"`))
      messages.delete([...messages.keys()].at(-1)!);
    return watch?.(...call);
  };
  await operator.operate("rewinds", (app, origin) =>
    app.operations.rewind(app.hub, root, { reason: "simulation", to: "start", sendersStopped: true }, origin),
  );
  await rig.rest();
  world.afterCall = watch;
  await world.run(2 * graceSeconds * 1000);
  const plan = await repairs.plan(hub, root, { graceSeconds });
  if (!plan.repairs.some(({ action }) => action === "reschedule")) return;

  const stuck = await stateOf(own, root);
  const lost = stuck.events.flatMap((event, index) => (event.type === "TaskScheduled" ? index : []));
  const repair = await repairRoot(operator);
  await rig.rest();
  const continued = (await own.histories.start(root))!.timestamp !== stuck.events[1]!.timestamp;
  const undo = await operator.undo(repair!, ...(continued ? ["not-undoable"] : []));
  if (!undo) return;
  await rig.rest();
  const after = await stateOf(own, root);
  checkRestored(root, stuck, after);
  for (const index of lost)
    assert.deepEqual(after.events[index], stuck.events[index], `Row ${index} stays blank`);
  await operator.undo(undo);
}
