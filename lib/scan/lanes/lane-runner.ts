import { isTransient, messageOf } from "../../util/errors.js";
import type { Runtime } from "../../util/runtime.js";
import { type OpenScan, StepOutput } from "../steps/step-context.js";
import type { Committed, Ledger } from "../ledger/ledger.js";
import type { ScanMessage, ScanQueue } from "./scan-queue.js";
import {
  addTallies,
  type Board,
  type Change,
  type Head,
  idle,
  type Lane,
  type Step,
} from "../ledger/model.js";
import { backOffMs, hasLapsed, heartbeatMs, momentOf, planAssignment, planEnd } from "./scheduling.js";
import { planRecovery, planSetback, splitRoom } from "./scheduling.js";
import { runStep } from "../steps/run-step.js";
import { scanLimits } from "../types.js";

/** After this a shift starts nothing more, and each lane goes on by a message that any process may get. */
const shiftMs = 15_000;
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
  beat?: Promise<void>;
}

/**
 * All that one message sets going. It fills free lanes itself, since a trip through the queue costs more
 * than a page does. Whoever has changed the ledger looks at it again, and so no work is left unnoticed.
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
    this.endsAt = this.now() + shiftMs;
  }

  async work(redelivered: boolean): Promise<void> {
    this.spawn(this.arrive(redelivered));
    this.keepBeating().catch((error: unknown) => this.errors.push(error));
    while (this.tasks.size > 0) await Promise.all(this.tasks);
    if (this.errors.length === 0) return;
    const [error] = [...this.errors.filter((other) => !isTransient(other)), ...this.errors];
    if (!isTransient(error)) throw error;

    // A new message, because throwing would use up this one's deliveries.
    const waits = (this.message.waits ?? 0) + 1;
    const seconds = backOffMs(waits, this.runtime.random()) / 1000;
    this.runtime.log.warn(`Scan ${this.message.scan} waits for storage: ${messageOf(error)}`);
    await this.patiently(() => this.parts.queue.send({ ...this.message, waits }, seconds)).catch(
      (sendError: unknown) => {
        // The ledger holds all that is owed, and the timer will find it.
        if (!isTransient(sendError)) throw sendError;
      },
    );
  }

  /** A message that comes again means that its earlier shift is gone, perhaps with messages unsent. */
  private async arrive(redelivered: boolean): Promise<void> {
    const { call, waits } = this.message;
    while (redelivered || waits !== undefined) {
      const board = await this.read();
      if (!board) return;
      const lost = board.lanes.filter((lane) => lane.state === "working" && lane.call === call);
      const recovery = planRecovery(board, lost, !redelivered, momentOf(this.runtime));
      if (lost.length > 0 && !(await this.commit(recovery))) continue;
      await this.send(board.lanes.filter((lane) => lane.call !== call));
      break;
    }
    await this.look((lane) => lane.state !== "working" && lane.call === call);
  }

  private async look(isOwn: (lane: Lane) => boolean): Promise<void> {
    for (let conflicts = 0; ;) {
      const board = await this.read();
      if (!board) return;
      const at = momentOf(this.runtime);
      const own = board.lanes.find(isOwn);
      const lapsed = board.lanes.filter((lane) => lane !== own && hasLapsed(lane, at.now));
      const call = at.now < this.endsAt ? this.message.call : undefined;
      const change =
        lapsed.length > 0
          ? planRecovery(board, lapsed, false, at)
          : (planEnd(board, at.now) ?? planAssignment(board, { own, call }, at));

      const done = change.lanes.length > 0 ? await this.commit(change) : { lanes: [] };
      if (!done) {
        await this.runtime.sleep(at.random() * 20 * Math.min(conflicts++, 50));
        continue;
      }
      if (change.head) return this.parts.ended();
      if (lapsed.length > 0) continue;

      const kept = own?.step && !change.lanes.some((lane) => lane.index === own.index) ? [own] : [];
      const started = [...kept, ...done.lanes].filter((lane) => lane.state === "working");
      const lanes = board.lanes.map((lane) => done.lanes.find(({ index }) => index === lane.index) ?? lane);
      for (const lane of started) this.spawn(this.turn(lane, { ...board, lanes }));
      await this.send(done.lanes);
      if (started.length > 0 || change.lanes.length === 0) return;
    }
  }

  private async turn(lane: Lane, board: Board): Promise<void> {
    const running: Running = { lane, startedAt: this.now() };
    const output = new StepOutput();
    this.running.add(running);
    const close = await this.attempt(running, board, output);
    this.running.delete(running);
    await running.beat;

    const tally = addTallies([running.lane.tally, { requests: output.requests }]);
    const done = await this.commit(close({ ...running.lane, tally }));
    await this.send(done?.lanes ?? []);
    // Not awaited, so that a long run of steps builds no chain of promises.
    this.spawn(this.look((other) => other.holder === lane.holder));
  }

  private async attempt(running: Running, board: Board, output: StepOutput): Promise<(lane: Lane) => Change> {
    const step = running.lane.step as Step;
    try {
      const scan = await this.parts.open(board.head);
      return await new Promise((resolve, reject) => {
        running.giveUp = reject;
        runStep(scan, step, splitRoom(board), output).then(resolve, reject);
      });
    } catch (error) {
      const at = momentOf(this.runtime);
      if (!isTransient(error)) {
        this.runtime.log.warn(`Step ${step.id} of scan ${board.head.id} threw: ${messageOf(error)}`);
        return (lane) => planSetback(lane, step, board.head.round, messageOf(error), at);
      }
      // The step keeps its lane while it waits, so a throttled scan as a whole slows down.
      const waiting = { ...step, waits: step.waits + 1 };
      const dueAt = at.now + backOffMs(waiting.waits, at.random());
      return (lane) => ({
        lanes: [{ ...idle(lane), step: waiting, state: "called", call: at.newId(), dueAt }],
      });
    }
  }

  private async keepBeating(): Promise<void> {
    while (this.tasks.size > 0) {
      await this.runtime.sleep(1000);
      for (const running of this.running) {
        if (this.now() - running.startedAt > scanLimits.stepSeconds * 1000) {
          running.giveUp?.(new Error(`The step did not return within ${scanLimits.stepSeconds} seconds.`));
        }
        if (this.now() - running.lane.at < heartbeatMs) continue;
        running.beat ??= this.beat(running).finally(() => (running.beat = undefined));
      }
    }
  }

  private async beat(running: Running): Promise<void> {
    try {
      const done = await this.commit({ lanes: [running.lane] });
      // After a conflict the lane is either lost, or was written by an earlier beat that seemed to fail.
      const lanes = done?.lanes ?? (await this.parts.ledger.board())?.lanes;
      const lane = lanes?.find(({ holder }) => holder === running.lane.holder);
      if (lane) running.lane = lane;
      else this.running.delete(running);
    } catch (error) {
      this.runtime.log.warn(`Scan ${this.message.scan} missed a heartbeat: ${messageOf(error)}`);
    }
  }

  /** Nothing once the scan has ended. */
  private async read(): Promise<Board | undefined> {
    const board = await this.patiently(() => this.parts.ledger.board());
    return board?.head.state === "running" ? board : undefined;
  }

  private commit(change: Change): Promise<Committed | undefined> {
    const id = this.runtime.newId();
    return this.patiently(() => this.parts.ledger.commit({ id, change }));
  }

  private send(lanes: readonly Lane[]): Promise<unknown> {
    const { queue } = this.parts;
    return Promise.all(lanes.map((lane) => this.patiently(() => queue.call(this.message.scan, [lane]))));
  }

  /** A brief fault should not make a finished step run again. */
  private async patiently<T>(request: () => Promise<T>): Promise<T> {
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
