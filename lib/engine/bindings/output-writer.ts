/**
 * The host writes a function's outputs after its handler has returned, all at once and in no promised order, and
 * never tells the language worker how that went. Its one sign of success is that it deletes the trigger's message.
 * So outputs go to a function that does nothing else, and a result waits in a blob until that function's queue has
 * been seen empty.
 */
import type { InvocationContextExtraOutputs } from "@azure/functions";
import type { Failure, Success } from "../../history/events.js";
import { failedEvent, plainFailure } from "../../history/failures.js";
import type { TaskHub } from "../../hub/hub.js";
import { activityQueues, hubFormat } from "../../hub/names.js";
import { MissingBlobError } from "../../hub/payloads.js";
import { messageOf } from "../../util/errors.js";
import { checkFormat } from "../../util/format-version.js";
import { derivedId } from "../../util/runtime.js";
import type { Registry } from "../registry.js";
import { hostFailure, type ActivityBindings } from "./activity-bindings.js";
import type { BindingData } from "./binding-data.js";
import { bindingMessage, type WriteEnvelope } from "./binding-messages.js";
import { EmptyQueues } from "./empty-queues.js";
import { valueOfOutput, type OutputValue } from "./output-values.js";

export interface PendingResult {
  readonly event: Success | Failure;
  readonly outputs: readonly OutputValue[];
}

export type WriteOutcome =
  /** The activity's result if its outputs were written, and otherwise the failure. */
  | { readonly kind: "ended"; readonly event: Success | Failure }
  | { readonly kind: "waiting" }
  /** The outputs will never be written, though no binding failed. The activity must run again. */
  | { readonly kind: "lost" };

/** A failed write and a lost process look alike, and only the first should fail the activity. */
const writeAttempts = 3;
const turnMilliseconds = 10_000;

/** The receipt that the host was given these outputs. */
const handedId = (blob: string): string => derivedId("outputs", blob);

export class OutputWriter {
  private readonly empty: EmptyQueues;

  constructor(
    private readonly hub: TaskHub,
    private readonly registry: Registry,
  ) {
    this.empty = new EmptyQueues(hub);
  }

  /** Stores the result, asks for its outputs to be written, and gives the blob's name. */
  async send(
    { activity, signature }: ActivityBindings,
    instanceId: string,
    data: BindingData,
    pending: PendingResult,
  ): Promise<string> {
    const { payloads, bindingQueues, name } = this.hub;
    const queue = activityQueues(name, activity).write;
    const blob = payloads.newName(instanceId, "outputs");
    await this.store(blob, pending);
    // Writes go in batches, or steady work would keep the queue from ever being empty.
    await this.empty.wait(queue, turnMilliseconds);
    const envelope = { step: "write", activity, signature, instanceId, blob } as const;
    await bindingQueues.send(queue, activity, bindingMessage(data, envelope));
    return blob;
  }

  async outcome(
    activity: string,
    instanceId: string,
    blob: string,
    patienceMs: number,
  ): Promise<WriteOutcome> {
    const { name, receipts } = this.hub;
    if (!(await this.empty.wait(activityQueues(name, activity).write, patienceMs)))
      return { kind: "waiting" };
    const event = (await this.load(blob))?.event;
    // Without the receipt, the message left its queue in some other way: it was parked, or someone deleted it.
    const ended =
      event && (event.type !== "TaskCompleted" || (await receipts.has(instanceId, handedId(blob))));
    return ended ? { kind: "ended", event } : { kind: "lost" };
  }

  /** For the write function. Whenever it returns without setting the outputs, the blob no longer holds a success. */
  async write(
    envelope: WriteEnvelope,
    dequeueCount: number,
    into: InvocationContextExtraOutputs,
  ): Promise<void> {
    if (dequeueCount > writeAttempts || !this.registry.bindingsFor(envelope)) return this.giveUp(envelope);
    const pending = await this.load(envelope.blob);
    if (!pending) return;
    await this.hub.receipts.keep(envelope.instanceId, [handedId(envelope.blob)]);
    try {
      for (const output of pending.outputs) into.set(output.name, valueOfOutput(output));
    } catch (error) {
      await this.fail(envelope.blob, messageOf(error));
    }
  }

  /** Fails the activity. If a deployment has changed its bindings, it runs again instead. */
  async giveUp(envelope: WriteEnvelope): Promise<void> {
    const bindings = this.registry.bindingsFor(envelope);
    if (bindings) await this.fail(envelope.blob, hostFailure(bindings, "write"));
    else await this.hub.payloads.remove([envelope.blob]);
  }

  private async fail(blob: string, message: string): Promise<void> {
    const pending = await this.load(blob);
    if (!pending) return;
    const time = this.hub.runtime.now().toISOString();
    const event = failedEvent(
      "TaskFailed",
      pending.event.taskId,
      plainFailure("BindingError", message),
      time,
    );
    await this.store(blob, { event, outputs: [] });
  }

  private store(blob: string, pending: PendingResult): Promise<void> {
    return this.hub.payloads.put(blob, JSON.stringify({ format: hubFormat, ...pending }));
  }

  private async load(blob: string): Promise<PendingResult | undefined> {
    try {
      const stored = JSON.parse(await this.hub.payloads.get(blob)) as PendingResult & { format: number };
      checkFormat("A pending result", stored.format, hubFormat);
      return stored;
    } catch (error) {
      if (error instanceof MissingBlobError) return undefined;
      throw error;
    }
  }
}
