import { failedEvent, plainFailure } from "../../history/failures.js";
import type { TaskHub } from "../../hub/hub.js";
import { activityQueues } from "../../hub/names.js";
import { forAll } from "../../util/concurrency.js";
import { RespoolError } from "../../util/errors.js";
import type { ParkedMessages } from "../poison/parked-messages.js";
import { drainPoisonQueue, drainQueue } from "../poison/poison-queues.js";
import type { Registry } from "../registry.js";
import { hostFailure } from "./activity-bindings.js";
import { envelopeOf, isPing, type Envelope, type RunEnvelope } from "./binding-messages.js";
import type { OutputWriter } from "./output-writer.js";

export interface UpkeepParts {
  readonly hub: TaskHub;
  readonly registry: Registry;
  readonly parked: ParkedMessages;
  readonly writer: OutputWriter;
}

function envelopeIn(body: string): Envelope | "ping" | undefined {
  try {
    const json: unknown = JSON.parse(Buffer.from(body, "base64").toString());
    return isPing(json) ? "ping" : envelopeOf(json);
  } catch (error) {
    if (error instanceof SyntaxError || error instanceof RespoolError) return undefined;
    throw error;
  }
}

/** The failure keeps the call's id, so if the call has had a result after all, it sends that episode's outbox. */
async function failCall(hub: TaskHub, envelope: RunEnvelope, text: string): Promise<void> {
  const opened = await hub.queues.open(envelope.message);
  if (opened?.message.event.type !== "TaskScheduled") return;
  const { id, instanceId, executionId, event: task } = opened.message;
  const time = hub.runtime.now().toISOString();
  const event = failedEvent("TaskFailed", task.taskId, plainFailure("BindingError", text), time);
  await hub.queues.send({ id, instanceId, executionId, event });
  if (opened.blob !== undefined) await hub.payloads.remove([opened.blob]);
}

/** Deals with a message that its function will not finish. False if it can only be parked. */
async function settle({ hub, registry, writer }: UpkeepParts, body: string): Promise<boolean> {
  const envelope = envelopeIn(body);
  if (!envelope) return false;
  if (envelope === "ping") return true;
  const bindings = registry.bindingsFor(envelope);
  if (envelope.step === "write") await writer.giveUp(envelope);
  else if (!bindings) await hub.storage.queue(hub.names.activities).send(JSON.stringify(envelope.message));
  // When an input fails, the host never calls the handler, so the poison queue is the first that is heard of it.
  else if (bindings.inputs.length > 0) await failCall(hub, envelope, hostFailure(bindings, "run"));
  else return false;
  return true;
}

/** Empties the poison queues of activities with bindings, and the queues whose functions a deployment has removed. */
export async function drainBindingQueues(parts: UpkeepParts, deadline: Date): Promise<void> {
  const { hub, registry, parked } = parts;
  const served = registry.allBindings().flatMap(({ activity, outputs }) => {
    const { run, write } = activityQueues(hub.name, activity);
    return outputs.length > 0 ? [run, write] : [run];
  });
  await forAll(await hub.bindingQueues.names(), async (queue) => {
    await drainPoisonQueue(hub, parked, queue, deadline, (body) => settle(parts, body));
    if (served.includes(queue)) return;
    await drainQueue(hub, queue, deadline, async (body) => {
      if (!(await settle(parts, body))) await parked.park(queue, body, "No function reads its queue.");
    });
  });
}
