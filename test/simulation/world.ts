import { noTelemetry, type Runtime } from "../../lib/util/runtime.js";
import type { Storage } from "../../lib/storage/ports.js";
import { MemoryStore, type Call } from "./memory-storage.js";
import { Random } from "./random.js";
import { Clock } from "./world-clock.js";
import { noFaults, randomFaults, type CallFault, type Faults } from "./world-faults.js";
import { Process } from "./world-process.js";
import { QueueTrigger, type Handlers } from "./world-trigger.js";

export { noFaults, type Call, type CallFault, type Faults, type Handlers, type Process };
export { SimulatedCrash } from "./world-process.js";

/** Far more than any simulated program has in flight. */
const stormMessages = 500;

/** A host that is started again after each crash. `process` and `app` are those of its latest life. */
export interface Host<App> {
  process: Process;
  app: App;
}

/**
 * Storage, time, processes and their faults, all decided by one seed. Code in it must take time and ids
 * from its process's `runtime` and do no other I/O. Nothing happens outside `run` and `drive`.
 */
export class World {
  /** Set by `--trace`: every world prints what happens in it. */
  static tracing = false;

  readonly random: Random;
  readonly clock = new Clock();
  readonly store = new MemoryStore(() => this.clock.now);
  readonly trigger = new QueueTrigger(this);
  faults: Faults;
  /** For setting up and checking: no faults, no delay, no hook, not counted. */
  readonly storage: Storage = this.store.connect();
  readonly runtime: Runtime;

  /** Chooses the fault of a call, in place of chance. */
  script?: (call: Call, process: Process) => CallFault | undefined;
  /**
   * Runs when a request has reached the store; `error` is the store's refusal. Until it ends nothing else
   * reaches the store, so long as it uses only `world.storage`. If it throws, the run fails.
   */
  afterCall?: (call: Call, process: Process, error: unknown) => void | Promise<void>;

  /** Requests of processes that reached the store. */
  requests = 0;
  /** Requests as `table transact`, each fault by its name, and messages `delivered` and `poisoned`. */
  readonly counts: Record<string, number> = {};
  readonly logs: { level: "info" | "warn" | "error"; message: string }[] = [];
  /** A run that needs more steps than this is taken to be endless. */
  mostSteps = 300_000;
  readonly trace = World.tracing
    ? (line: string) => console.log(`${this.now().toISOString().slice(8, 23)} ${line}`)
    : undefined;

  private steps = 0;
  private failure?: { error: unknown };

  /** The seed draws the rates of faults; those in `faults` replace them. */
  constructor(
    readonly seed: number,
    faults: Partial<Faults> = {},
  ) {
    this.random = new Random(seed);
    this.faults = { ...randomFaults(this.random), ...faults };
    const ignore = () => undefined;
    this.runtime = {
      now: () => this.now(),
      newId: () => this.random.id(),
      random: () => this.random.next(),
      sleep: (milliseconds) => new Promise((resolve) => this.clock.after(milliseconds, resolve)),
      log: { info: ignore, warn: ignore, error: ignore },
      telemetry: noTelemetry,
    };
  }

  now(): Date {
    return new Date(this.clock.now);
  }

  /** A process that stays dead after a crash. */
  process(name: string): Process {
    return new Process(this, name);
  }

  /** `boot` builds the app of each life, and its `queues` get messages. */
  host<App extends { readonly queues: Handlers }>(name: string, boot: (process: Process) => App): Host<App> {
    const host = {} as Host<App>;
    const start = (life: number) => {
      host.process = this.process(`${name}.${life}`);
      host.app = boot(host.process);
      this.trigger.listen(host.process, host.app.queues);
      host.process.onCrash(() => this.clock.after(this.random.int(1, 3000), () => start(life + 1)));
    };
    start(1);
    return host;
  }

  /** Starts work that the next runs will carry on. If it throws, the run fails. */
  spawn(work: () => void | Promise<unknown>): void {
    work()?.catch((error: unknown) => (this.failure ??= { error }));
  }

  /** Lets that much time go by; or, with no limit, runs until nothing is left to happen. */
  async run(milliseconds = Infinity): Promise<void> {
    const until = this.clock.now + milliseconds;
    await this.clock.run(until, () => this.check());
    if (until !== Infinity) this.clock.now = until;
  }

  /** Runs until the promise settles, and gives its outcome. */
  async drive<T>(promise: Promise<T>): Promise<T> {
    let settled = false;
    const note = () => (settled = true);
    promise.then(note, note);
    await this.clock.run(Infinity, () => this.check() || settled);
    if (!settled) throw new Error("Nothing is left to happen, and the promise has not settled.");
    return promise;
  }

  /** No more faults from now on. */
  calm(): void {
    this.faults = { ...noFaults };
    this.script = undefined;
    this.trace?.("the faults stop");
  }

  /** The names of the queues that hold any message, visible or not. */
  busyQueues(): string[] {
    return [...this.store.queues.values()]
      .filter(({ messages }) => messages.size > 0)
      .map(({ name }) => name);
  }

  befalls(fault: keyof Faults): boolean {
    const happens = this.random.chance(this.faults[fault]);
    if (happens) this.count(fault);
    return happens;
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  served(call: Call, process: Process, error: unknown): void {
    this.requests++;
    this.count(`${call.service} ${call.method}`);
    this.spawn(() => this.afterCall?.(call, process, error));
  }

  /**
   * Where most rounds fail and deliveries are doubled too, the copies of a deferred message multiply for as long
   * as that lasts. So it does not last for ever, and the copies must then all finish.
   */
  private endStorm(): void {
    if (this.faults.duplicate + this.faults.lapsedLease === 0) return;
    const queues = [...this.store.queues.values()];
    if (queues.some(({ messages }) => messages.size > stormMessages)) this.calm();
  }

  private check(): false {
    if (this.failure) throw this.failure.error;
    if (this.steps % 10_000 === 0) this.endStorm();
    if (++this.steps > this.mostSteps)
      throw new Error(`The world is still busy after ${this.mostSteps} steps.`);
    return false;
  }
}
