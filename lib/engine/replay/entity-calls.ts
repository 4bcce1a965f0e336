import { v5 as nameBasedGuid } from "uuid";
import { addressOf, entityIdOf } from "../../history/entities/address.js";
import { releasesOf, requestIn, requestMessage, responseIn } from "../../history/entities/messages.js";
import type { EntityMessage, EntityRequest } from "../../history/entities/messages.js";
import { ticksOf, timeOfTicks } from "../../history/entities/ticks.js";
import type { EventRaised, EventSent, FailureDetails } from "../../history/events.js";
import { longestCellText } from "../../hub/payloads.js";
import { parse } from "./combinations/task-rules.js";
import type { Action } from "./package-internals.js";
import { jsonOf, type TaskRequest } from "./task-requests.js";

/** The official extension derives request ids in this namespace, and waits for the same ids when it replays. */
const guidNamespace = "9e952959-5e33-4daf-827f-2fa12937b875";

/** How an operation ended. An official entity gives only `error`, in whatever form its language has. */
export interface CallResult {
  readonly value?: unknown;
  readonly failed: boolean;
  readonly failure?: FailureDetails;
}

export function callResultIn(event: EventRaised): CallResult {
  const { result, exceptionType, failureDetails } = responseIn(event);
  const failed = exceptionType !== undefined || failureDetails !== undefined;
  return { value: parse(result), failed, failure: failureDetails };
}

function rowOf(taskId: number, message: EntityMessage): TaskRequest {
  return { type: "EventSent", taskId, ...message };
}

/** Makes the rows for what one run of an orchestrator asks of entities, as the official extension makes them. */
export class EntityCalls {
  /** The time of the episode that is being fed. */
  time = "";
  /** Whether the official runtime wrote that episode. */
  isOfficial = false;
  private requests = 0;
  /** By entity: the `Timestamp` of the last request. */
  private readonly labels = new Map<string, bigint>();
  /** By entity: the `Timestamp` of the last request, if that went by queue and so can be overtaken. */
  private readonly queued = new Map<string, string | undefined>();
  private readonly taskIds = new Map<string, number>();
  /** The lock request that the code has yet to release. */
  private lock?: { readonly taskId: number; readonly request: EntityRequest };

  constructor(
    private readonly instanceId: string,
    private readonly executionId: string,
  ) {}

  operation(action: Action, taskId: number, signal: boolean): TaskRequest {
    const { operation: op, input: value } = action;
    const entityId = entityIdOf(addressOf(action.instanceId ?? ""));
    const input =
      value === undefined || value === null ? undefined : jsonOf(`The input of ${op ?? ""}`, value);
    const request = { op, signal: signal || undefined, input, ...this.label(entityId) };
    return rowOf(taskId, requestMessage(entityId, request));
  }

  lockRequest({ lockSet = [] }: Action, taskId: number): TaskRequest {
    const ids = lockSet.map(entityIdOf);
    const [first = ""] = ids;
    const request = { ...this.label(first), lockset: ids.map(addressOf) };
    const message = requestMessage(first, request);
    // Terminating reads the lock from its row, and must need no blob for that.
    if ((message.input?.length ?? 0) > longestCellText)
      throw new RangeError(`The ids in one lock can take up to ${longestCellText} characters as JSON.`);
    this.lock = { taskId, request };
    return rowOf(taskId, message);
  }

  /** None for a lock that the code never yielded. */
  releases(firstTaskId: number): TaskRequest[] {
    const messages = this.lock ? releasesOf(this.lock.request) : [];
    this.lock = undefined;
    return messages.map((message, offset) => rowOf(firstTaskId + offset, message));
  }

  /** The row has the id that was really sent, whatever this run has derived. */
  recorded(row: EventSent): void {
    const request = requestIn(row);
    if (!request) return;
    if (!request.signal) this.taskIds.set(request.id.toLowerCase(), row.taskId);
    if (this.lock?.taskId === row.taskId) this.lock = { taskId: row.taskId, request };
    if (this.isOfficial && request.parentExecution === this.executionId)
      this.queued.set(row.instanceId, request.Timestamp);
    else this.queued.delete(row.instanceId);
  }

  /** The task that this event is the response to, if it is one. */
  taskIdOf({ name }: EventRaised): number | undefined {
    return this.taskIds.get(name.toLowerCase());
  }

  private label(entityId: string): EntityRequest {
    const now = ticksOf(this.time);
    const last = this.labels.get(entityId);
    const ticks = last !== undefined && last >= now ? last + 1n : now;
    const Predecessor = this.queued.get(entityId);
    this.labels.set(entityId, ticks);
    this.queued.delete(entityId);
    return {
      id: nameBasedGuid(`${this.instanceId}_${timeOfTicks(now)}_${this.requests++}`, guidNamespace),
      parent: this.instanceId,
      parentExecution: this.executionId,
      Timestamp: timeOfTicks(ticks),
      Predecessor,
    };
  }
}
