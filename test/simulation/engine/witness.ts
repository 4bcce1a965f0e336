// Watches every write as it lands, and keeps what later executions and purges overwrite.
import assert from "node:assert/strict";
import { hasEnded, isEnding, isResult, isSignal, isTask, startIdOf } from "../../../lib/history/events.js";
import type {
  Ending,
  ExecutionStarted,
  HistoryEvent,
  RuntimeStatus,
  TaskEvent,
} from "../../../lib/history/events.js";
import { eventOf } from "../../../lib/hub/tables/event-rows.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { sentinelKey } from "../../../lib/hub/names.js";
import type { Row, TransactionWrite } from "../../../lib/storage/ports.js";
import type { Call, World } from "../world.js";
import type { ActivityInput } from "./orchestrator.js";

export interface Execution {
  readonly instanceId: string;
  /** Loaded. */
  readonly events: HistoryEvent[];
  readonly tasks: Map<number, TaskEvent>;
  readonly answered: Set<number>;
  start?: ExecutionStarted;
  ending?: Ending;
  /** When it ended or was replaced. */
  closedAt?: number;
}

export class Witness {
  readonly executions = new Map<string, Execution>();
  /** Activities that the engine failed because it kept losing them. */
  lostActivities = 0;
  /** The instance id of each start that a purge has marked. */
  readonly purged = new Map<string, string>();
  readonly firstPurgedAt = new Map<string, number>();
  /** First rows of a start that landed after its purge. */
  lateWrites = 0;
  /** The instances whose history is such a write. */
  private readonly revived = new Set<string>();
  /** The executions that scheduled an activity, by its key. */
  private readonly scheduled = new Map<string, Execution[]>();
  private readonly current = new Map<string, Execution>();
  private readonly once = new Set<string>();
  private readonly signalled = new Map<string, string>();
  private readonly statuses = new Map<string, RuntimeStatus>();
  private readonly skew: number;
  /** The longest that can pass between the engine's last look at a history and the start of an activity. */
  private readonly reactionTime: number;

  constructor(
    private readonly world: World,
    private readonly hub: TaskHub,
  ) {
    this.skew = world.faults.clockSkewMilliseconds;
    this.reactionTime = world.faults.slow > 0 ? 300_000 : 10_000;
    world.afterCall = (call, _, error) => (error === undefined && call.changes ? this.see(call) : undefined);
  }

  lastExecutionOf(startId: string): Execution | undefined {
    return [...this.executions.values()].findLast(({ start }) => start && startIdOf(start) === startId);
  }

  /** An activity may start only once its row is committed, and not after its execution is over. */
  activityStarts({ key }: ActivityInput): void {
    const executions = this.scheduled.get(key);
    assert(executions, `The activity ${key} runs, and no history has it`);
    const wanted = executions.some(
      ({ closedAt = Infinity }) => this.world.clock.now <= closedAt + this.reactionTime,
    );
    assert(wanted, `The activity ${key} starts long after its execution was over`);
  }

  private async see({ resource, method, subject = "", writes = [] }: Call): Promise<void> {
    if (method === "send") return this.seeMessage(subject);
    const events = writes.flatMap((write) =>
      resource === this.hub.names.history && write.kind !== "delete" && write.row.rowKey !== sentinelKey
        ? [eventOf(write.row)]
        : [],
    );
    if (events.length > 0 && this.isRevived(writes[0]!, events)) return;
    for (const write of writes) {
      if (write.kind === "delete") continue;
      if (write.row.rowKey.startsWith("purged-")) this.seeMark(write.row);
      if (resource === this.hub.names.instances) this.seeStatus(write.row);
      if (resource !== this.hub.names.history || write.row.rowKey === sentinelKey) continue;
      const event = eventOf(write.row);
      this.seeEvent(write.row, event.blobs ? await this.hub.payloads.load(event) : event);
    }
  }

  private seeMark({ partitionKey, rowKey }: Row): void {
    this.purged.set(rowKey.slice("purged-".length), partitionKey);
    if (!this.firstPurgedAt.has(partitionKey)) this.firstPurgedAt.set(partitionKey, this.world.clock.now);
  }

  /** Nothing can stop an insert that is on its way. It must lead to nothing, though. */
  private isRevived(guard: TransactionWrite, events: readonly HistoryEvent[]): boolean {
    const instanceId = guard.row.partitionKey;
    const start = events.find((event) => event.type === "ExecutionStarted");
    if (start && !this.purged.has(startIdOf(start))) this.revived.delete(instanceId);
    else if (start && guard.kind === "insert") {
      this.revived.add(instanceId);
      this.lateWrites++;
    }
    if (!this.revived.has(instanceId)) return false;
    assert(!events.some(isResult), `A purged start of ${instanceId} runs again`);
    return true;
  }

  private seeMessage(text: string): void {
    if (!text.includes("History.TaskScheduledEvent")) return;
    const { TaskMessage, RespoolCalls = [] } = JSON.parse(text);
    const execution = this.executions.get(TaskMessage.OrchestrationInstance.ExecutionId);
    for (const { Event } of [TaskMessage, ...RespoolCalls]) {
      const task = execution?.tasks.get(Event.EventId);
      assert(
        task?.type === "TaskScheduled" && task.input === Event.Input,
        "An activity was sent, and no history has it",
      );
    }
  }

  private seeStatus({ partitionKey, cells }: Row): void {
    if (this.purged.has(cells.RespoolStartId as string)) return void this.lateWrites++;
    const [key, status] = [
      `${partitionKey} ${String(cells.RespoolStartId)}`,
      cells.RuntimeStatus as RuntimeStatus,
    ];
    const before = this.statuses.get(key) ?? "Pending";
    const backwards = hasEnded(before) ? !hasEnded(status) : status === "Pending" && before !== status;
    assert(!backwards, `The status of ${partitionKey} goes back from ${before} to ${status}`);
    this.statuses.set(key, status);
  }

  private onlyOnce(what: string): void {
    assert(!this.once.has(what), `${what} is recorded twice`);
    this.once.add(what);
  }

  private executionOf({ partitionKey: instanceId, cells }: Row): Execution {
    const id = cells.ExecutionId as string;
    const [known, current] = [this.executions.get(id), this.current.get(instanceId)];
    assert(!known || known === current, `A replaced execution of ${instanceId} writes again`);
    if (known) return known;
    if (current) current.closedAt ??= this.world.clock.now;
    const execution: Execution = { instanceId, events: [], tasks: new Map(), answered: new Set() };
    this.executions.set(id, execution);
    this.current.set(instanceId, execution);
    return execution;
  }

  private seeEvent(row: Row, event: HistoryEvent): void {
    const execution = this.executionOf(row);
    const { instanceId, events, tasks, answered, start } = execution;
    assert.equal(parseInt(row.rowKey, 16), events.length, `A row of ${instanceId} is overwritten or skipped`);
    assert(
      !execution.ending || event.type === "OrchestratorCompleted",
      `${instanceId} goes on after its ending`,
    );
    events.push(event);

    if (event.type === "ExecutionStarted") {
      this.onlyOnce(`The start ${startIdOf(event)} of ${instanceId}, generation ${event.generation},`);
      execution.start = event;
    } else if (isSignal(event)) {
      // An event that a generation leaves unread is handed to the next.
      const generation = event.type === "EventRaised" ? ` in generation ${start!.generation}` : "";
      this.onlyOnce(`${event.type} ${event.signalId}${generation}`);
      const owner = this.signalled.get(event.signalId!) ?? startIdOf(start!);
      assert.equal(owner, startIdOf(start!), `${event.type} ${event.signalId} reaches two starts`);
      this.signalled.set(event.signalId!, owner);
    } else if (isTask(event)) {
      assert(!tasks.has(event.taskId), `Task ${event.taskId} of ${instanceId} is recorded twice`);
      tasks.set(event.taskId, event);
      if (event.type !== "TaskScheduled") return;
      const [{ key }] = JSON.parse(event.input!) as [ActivityInput];
      this.scheduled.set(key, [...(this.scheduled.get(key) ?? []), execution]);
    } else if (isResult(event)) {
      const task = tasks.get(event.taskId);
      assert(task && !answered.has(event.taskId), `${instanceId} records a result that no open task awaits`);
      answered.add(event.taskId);
      if (event.type === "TaskFailed" && event.failure?.ErrorType === "ActivityLostError")
        this.lostActivities++;
      if (task.type !== "TimerCreated") return;
      assert(
        this.world.clock.now + this.skew >= Date.parse(task.fireAt),
        `A timer of ${instanceId} fires early`,
      );
    } else if (isEnding(event)) {
      execution.ending = event;
      execution.closedAt = this.world.clock.now;
      if (event.status !== "Completed" && event.status !== "Failed") return;
      const open = [...tasks.values()].find(
        (task) => task.type !== "TimerCreated" && !answered.has(task.taskId),
      );
      assert(!open, `${instanceId} ends while task ${open?.taskId} is open`);
    }
  }
}
