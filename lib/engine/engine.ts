import type { InvocationContext } from "@azure/functions";
import { forAll } from "../util/concurrency.js";
import { RespoolError } from "../util/errors.js";
import { isSignal } from "../history/events.js";
import type { TaskHub } from "../hub/hub.js";
import { inboxWakeUp } from "../hub/tables/inbox.js";
import { isResponse, UnreadableMessageError, type Message } from "../hub/queues/messages.js";
import { ownNames } from "../hub/names.js";
import { defaultFanOutMessages, SharedMessage } from "./activities/shared-messages.js";
import { envelopeOf } from "./bindings/binding-messages.js";
import { BoundActivities } from "./bindings/bound-activities.js";
import { OutputWriter } from "./bindings/output-writer.js";
import { drainBindingQueues } from "./bindings/queue-upkeep.js";
import { Dispatcher } from "./dispatcher/dispatcher.js";
import { DirectDeliveries } from "./entities/direct-deliveries.js";
import { ClaimWatch, officialClaim, settlePartitionCount } from "./ownership.js";
import { ParkedMessages } from "./poison/parked-messages.js";
import { drainPoisonQueue } from "./poison/poison-queues.js";
import type { Registry } from "./registry.js";
import { recheckPurged } from "../instances/start.js";
import { MessageHandler } from "./message-handler.js";

export interface EngineOptions {
  readonly hub: TaskHub;
  readonly registry: Registry;
  readonly settings: { readonly allowReplayingTerminalInstances: boolean; readonly cacheMegabytes: number };
  /** The simulation lowers this, so that its small programs share messages too. */
  readonly fanOutMessages?: number;
}

/** How a queue trigger got its message. */
export interface Trigger {
  readonly queue: string;
  readonly dequeueCount: number;
  readonly invocation?: InvocationContext;
}

const maintenanceSeconds = 40;

/** A denied key or a missing table is the whole app's trouble, and may be fixed before the next delivery. */
function isLasting(error: unknown): error is RespoolError {
  return error instanceof RespoolError && !["unavailable", "forbidden", "missing"].includes(error.kind);
}

/** Runs our own hub, from queue triggers. Any number of processes can, with no lease between them. */
export class Engine {
  readonly parked: ParkedMessages;
  private readonly hub: TaskHub;
  private readonly registry: Registry;
  private readonly handler: MessageHandler;
  private readonly writer: OutputWriter;
  private readonly direct: DirectDeliveries;
  /** While an official worker is found on the hub, messages are parked, not run. */
  private readonly claims: ClaimWatch;

  constructor({ hub, registry, settings, fanOutMessages = defaultFanOutMessages }: EngineOptions) {
    const replaysEnded = settings.allowReplayingTerminalInstances;
    const dispatcher = new Dispatcher(
      { hub, registry, replaysEnded, fanOutMessages },
      settings.cacheMegabytes,
    );
    const tools = { runtime: hub.runtime, registry };
    this.hub = hub;
    this.registry = registry;
    this.claims = new ClaimWatch(hub);
    this.parked = new ParkedMessages(hub);
    this.writer = new OutputWriter(hub, registry);
    this.handler = new MessageHandler(hub, dispatcher, tools, new BoundActivities(hub, tools, this.writer));
    this.direct = new DirectDeliveries(hub.runtime, (body, queue) =>
      this.deliverControl(body, { queue, dequeueCount: 1 }),
    );
    hub.queues.sendDirectly = (queue, message, text) => this.direct.send(queue, message, text);
  }

  /** Creates what the hub lacks. Beside an official worker it creates nothing, and throws. */
  async prepare(): Promise<void> {
    const { hub } = this;
    const claim = await officialClaim(hub);
    if (claim) throw claim;
    await settlePartitionCount(hub);
    const { timers, inbox, children, receipts, poison } = ownNames(hub.name).tables;
    const resources = [
      ...[hub.names.history, hub.names.instances, timers, inbox, children, receipts, poison].map((name) =>
        hub.storage.table(name),
      ),
      ...(await hub.queueNames()).map((name) => hub.storage.queue(name)),
      hub.payloads.container,
    ];
    await forAll(resources, (resource) => resource.create());
  }

  /** `body` is what the trigger gives: parsed JSON, or else the text. */
  handleControl(body: unknown, trigger: Trigger): Promise<void> {
    return this.direct.during(() => this.deliverControl(body, trigger));
  }

  handleActivity(body: unknown, trigger: Trigger): Promise<void> {
    return this.handle(body, trigger, (message) => this.runActivities(message, trigger));
  }

  /** For the function that an activity with bindings has to itself. The host has read its inputs. */
  handleBoundActivity(body: unknown, trigger: Trigger): Promise<void> {
    return this.handle(
      body,
      trigger,
      (message) => this.runActivities(message, trigger, envelopeOf(body).signature),
      () => {
        const envelope = envelopeOf(body);
        return envelope.step === "run" ? envelope.message : undefined;
      },
    );
  }

  /** For the function that writes an activity's outputs. It parks nothing, since to return is to say "written". */
  async handleOutputs(body: unknown, { dequeueCount, invocation }: Required<Trigger>): Promise<void> {
    const envelope = envelopeOf(body);
    if (envelope.step !== "write") throw new UnreadableMessageError("it names no outputs");
    await this.writer.write(envelope, dequeueCount, invocation.extraOutputs);
  }

  /** For the minute timer. It runs in any one process, so it may change nothing but storage. */
  async maintain(): Promise<void> {
    const { hub, registry, parked, writer } = this;
    const now = hub.runtime.now();
    const deadline = new Date(now.getTime() + maintenanceSeconds * 1000);
    const queues = [...(await hub.queueNames()), ...Object.values(ownNames(hub.name).queues)];
    const jobs = [
      () => hub.queues.releaseDue(deadline),
      () => hub.inbox.wakeOverdue(deadline),
      () => hub.purgeMarks.recheckDue(deadline, (instanceId) => recheckPurged(hub, instanceId)),
      ...queues.map((queue) => () => drainPoisonQueue(hub, parked, queue, deadline)),
      () => drainBindingQueues({ hub, registry, parked, writer }, deadline),
      // Looking for old receipts reads their whole table.
      ...(now.getUTCMinutes() === 0 ? [() => hub.receipts.removeExpired(deadline)] : []),
    ];
    await forAll(jobs, (job) => job());
  }

  private deliverControl(body: unknown, trigger: Trigger): Promise<void> {
    return this.handle(body, trigger, async (message) => {
      if (message.event.type === "TaskScheduled")
        throw new UnreadableMessageError("it is an activity, on a control queue");
      await this.handler.deliver({
        message: await this.viaInbox(message),
        redelivered: trigger.dequeueCount > 1,
      });
    });
  }

  private async runActivities(message: Message, trigger: Trigger, signature?: string): Promise<void> {
    const { event } = message;
    if (event.type !== "TaskScheduled")
      throw new UnreadableMessageError("it is no activity, on the activity queue");
    await new SharedMessage(this.hub, { ...message, event }).run(trigger.dequeueCount > 1, (call, timed) =>
      this.handler.runActivities(call, { ...trigger, signature, timed }),
    );
  }

  /** A signal that comes by queue, as an official client's does, joins the inbox. Its message wakes the instance. */
  private async viaInbox(message: Message): Promise<Message> {
    const { id, instanceId, event } = message;
    if (!isSignal(event) || isResponse(message)) return message;
    await this.hub.inbox.insert({ id, instanceId, event });
    return inboxWakeUp(id, instanceId, this.hub.runtime.now(), event.type === "ExecutionTerminated");
  }

  /** What no retry can fix is parked at once. Anything else that is thrown, the trigger delivers again. */
  private async handle(
    body: unknown,
    { queue }: Trigger,
    act: (message: Message) => Promise<void>,
    unwrap: () => unknown = () => body,
  ): Promise<void> {
    let instanceId: string | undefined;
    try {
      await this.claims.check();
      const opened = await this.hub.queues.open(unwrap());
      if (!opened) return;
      instanceId = opened.message.instanceId;
      await act(opened.message);
      if (opened.blob !== undefined) await this.hub.payloads.remove([opened.blob]);
    } catch (error) {
      if (!isLasting(error)) throw error;
      const text = typeof body === "string" ? body : JSON.stringify(body);
      await this.parked.park(
        queue,
        Buffer.from(text).toString("base64"),
        `${error.message} ${error.remedy}`,
        instanceId,
      );
    }
  }
}
