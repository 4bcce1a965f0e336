import { isTransient, messageOf } from "../../util/errors.js";
import type { Runtime } from "../../util/runtime.js";
import { StepOutput, type OpenScan } from "../steps/step-context.js";
import type { Ledger } from "../ledger/ledger.js";
import { addTallies, idle } from "../ledger/model.js";
import type { Head, Lane, LedgerChange, LedgerStep, LedgerView } from "../ledger/model.js";
import { runStep } from "../steps/run-step.js";
import { scanLimits } from "../types.js";
import type { ScanMessage, ScanQueue } from "./scan-queue.js";
import {
  backOffMs,
  heartbeatExpired,
  heartbeatMs,
  planAssignment,
  planContextOf,
  planEnd,
  planFailedAttempt,
  planRecovery,
  splitBudget,
} from "./scheduling.js";

/** After this long a runner starts no more steps, and hands each lane on in a message to any process. */
const runMs = 15_000;
const triesInProcess = 4;

export interface LaneRunnerParts {
  readonly ledger: Ledger;
  readonly queue: ScanQueue;
  open(head: Head): Promise<OpenScan>;
  ended(): Promise<void>;
}

/** A lane whose step is running. */
interface Running {
  lane: Lane;
  readonly startedAt: number;
  giveUp?: (error: Error) => void;
  heartbeat?: Promise<void>;
}

/**
 * Handles one message of the scan queue. It fills free lanes itself, since a trip through the queue costs more
 * than a page does. It reads the ledger again after each change that it makes, so no open step is overlooked.
 */
export class LaneRunner {
  private readonly runtime: Runtime;
  private readonly endsAt: number;
  private readonly tasks = new Set<Promise<void>>();
  private readonly running = new Set<Running>();
  private readonly errors: unknown[] = [];

  constructor(
    private readonly parts: LaneRunnerParts,
    private readonly message: ScanMessage,
  ) {
    this.runtime = parts.ledger.store.runtime;
    this.endsAt = this.now() + runMs;
  }

  async work(redelivered: boolean): Promise<void> {
    this.spawn(this.begin(redelivered));
    this.sendHeartbeats().catch((error: unknown) => this.errors.push(error));
    while (this.tasks.size > 0) await Promise.all(this.tasks);
    if (this.errors.length === 0) return;
    const [error] = [...this.errors.filter((other) => !isTransient(other)), ...this.errors];
    if (!isTransient(error)) throw error;

    // A new message, because throwing would use up this one's deliveries.
    const waits = (this.message.waits ?? 0) + 1;
    const seconds = backOffMs(waits, this.runtime.random()) / 1000;
    this.runtime.log.warn(`Scan ${this.message.scan} waits for storage: ${messageOf(error)}`);
    await this.withRetries(() => this.parts.queue.send({ ...this.message, waits }, seconds)).catch(
      (sendError: unknown) => {
        // The ledger holds all unfinished work, and maintenance will find it.
        if (!isTransient(sendError)) throw sendError;
      },
    );
  }

  /** If the message was handled before, that runner is gone, and may have left lanes held and messages unsent. */
  private async begin(redelivered: boolean): Promise<void> {
    const { call, waits } = this.message;
    while (redelivered || waits !== undefined) {
      const view = await this.read();
      if (!view) return;
      const lost = view.lanes.filter((lane) => lane.state === "working" && lane.call === call);
      const recovery = planRecovery(view, lost, !redelivered, planContextOf(this.runtime));
      if (lost.length > 0 && !(await this.commit(recovery))) continue;
      await this.send(view.lanes.filter((lane) => lane.call !== call));
      break;
    }
    await this.schedule((lane) => lane.state !== "working" && lane.call === call);
  }

  private async schedule(isOwn: (lane: Lane) => boolean): Promise<void> {
    for (let conflicts = 0; ;) {
      const view = await this.read();
      if (!view) return;
      const at = planContextOf(this.runtime);
      const own = view.lanes.find(isOwn);
      const expired = view.lanes.filter((lane) => lane !== own && heartbeatExpired(lane, at.now));
      const call = at.now < this.endsAt ? this.message.call : undefined;
      const change =
        expired.length > 0
          ? planRecovery(view, expired, false, at)
          : (planEnd(view, at.now) ?? planAssignment(view, own, call, at));

      const written = change.lanes.length > 0 ? await this.commit(change) : [];
      if (!written) {
        await this.runtime.sleep(at.random() * 20 * Math.min(conflicts++, 50));
        continue;
      }
      if (change.head) return this.parts.ended();
      if (expired.length > 0) continue;

      const kept = own?.step && !change.lanes.some((lane) => lane.index === own.index) ? [own] : [];
      const started = [...kept, ...written].filter((lane) => lane.state === "working");
      const lanes = view.lanes.map((lane) => written.find(({ index }) => index === lane.index) ?? lane);
      for (const lane of started) this.spawn(this.runLane(lane, { ...view, lanes }));
      await this.send(written);
      if (started.length > 0 || change.lanes.length === 0) return;
    }
  }

  private async runLane(lane: Lane, view: LedgerView): Promise<void> {
    const running: Running = { lane, startedAt: this.now() };
    const output = new StepOutput();
    this.running.add(running);
    const close = await this.attempt(running, view, output);
    this.running.delete(running);
    await running.heartbeat;

    const tally = addTallies([running.lane.tally, { requests: output.requests }]);
    const written = await this.commit(close({ ...running.lane, tally }));
    await this.send(written ?? []);
    // Not awaited, so that a long run of steps builds no chain of promises.
    this.spawn(this.schedule((other) => other.holder === lane.holder));
  }

  private async attempt(
    running: Running,
    view: LedgerView,
    output: StepOutput,
  ): Promise<(lane: Lane) => LedgerChange> {
    const step = running.lane.step as LedgerStep;
    try {
      const scan = await this.parts.open(view.head);
      return await new Promise((resolve, reject) => {
        running.giveUp = reject;
        runStep(scan, step, splitBudget(view), output).then(resolve, reject);
      });
    } catch (error) {
      const at = planContextOf(this.runtime);
      if (!isTransient(error)) {
        this.runtime.log.warn(`Step ${step.id} of scan ${view.head.id} threw: ${messageOf(error)}`);
        return (lane) => planFailedAttempt(lane, step, view.head.round, messageOf(error), at);
      }
      // The step keeps its lane while it waits, so a throttled scan as a whole slows down.
      const waiting = { ...step, waits: step.waits + 1 };
      const dueAt = at.now + backOffMs(waiting.waits, at.random());
      return (lane) => ({
        lanes: [{ ...idle(lane), step: waiting, state: "called", call: at.newId(), dueAt }],
      });
    }
  }

  private async sendHeartbeats(): Promise<void> {
    while (this.tasks.size > 0) {
      await this.runtime.sleep(1000);
      for (const running of this.running) {
        if (this.now() - running.startedAt > scanLimits.stepSeconds * 1000) {
          running.giveUp?.(new Error(`The step did not return within ${scanLimits.stepSeconds} seconds.`));
        }
        if (this.now() - running.lane.at < heartbeatMs) continue;
        running.heartbeat ??= this.heartbeat(running).finally(() => (running.heartbeat = undefined));
      }
    }
  }

  private async heartbeat(running: Running): Promise<void> {
    try {
      const written = await this.commit({ lanes: [running.lane] });
      // After a conflict the lane is either lost, or was written by an earlier heartbeat that seemed to fail.
      const lanes = written ?? (await this.parts.ledger.view())?.lanes;
      const lane = lanes?.find(({ holder }) => holder === running.lane.holder);
      if (lane) running.lane = lane;
      else this.running.delete(running);
    } catch (error) {
      this.runtime.log.warn(`Scan ${this.message.scan} missed a heartbeat: ${messageOf(error)}`);
    }
  }

  /** Nothing once the scan has ended. */
  private async read(): Promise<LedgerView | undefined> {
    const view = await this.withRetries(() => this.parts.ledger.view());
    return view?.head.state === "running" ? view : undefined;
  }

  private commit(change: LedgerChange): Promise<Lane[] | undefined> {
    const id = this.runtime.newId();
    return this.withRetries(() => this.parts.ledger.commit(change, id));
  }

  private send(lanes: readonly Lane[]): Promise<unknown> {
    const { queue } = this.parts;
    return Promise.all(lanes.map((lane) => this.withRetries(() => queue.sendFor(this.message.scan, lane))));
  }

  /** A brief fault should not make a finished step run again. */
  private async withRetries<T>(request: () => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await request();
      } catch (error) {
        if (!isTransient(error) || tries === triesInProcess) throw error;
        await this.runtime.sleep(backOffMs(tries, this.runtime.random()) / 4);
      }
    }
  }

  private spawn(work: Promise<void>): void {
    const task: Promise<void> = work
      .catch((error: unknown) => void this.errors.push(error))
      .finally(() => this.tasks.delete(task));
    this.tasks.add(task);
  }

  private now(): number {
    return this.runtime.now().getTime();
  }
}
