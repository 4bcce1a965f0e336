// What clients do to an instance id. Like a careful client, each repeats a request until it gets an answer.
import { isTransient, RespoolError } from "../../../lib/util/errors.js";
import { forceReplay } from "../../../lib/engine/replay/forced-replay.js";
import { wakeUp } from "../../../lib/hub/queues/outgoing-messages.js";
import { PurgeRun } from "../../../lib/instances/purge/purge-instance.js";
import { checkSuspension, sendSignal, type SignalRequest } from "../../../lib/instances/signals.js";
import { startInstance } from "../../../lib/instances/start.js";
import type { SignalEvent } from "../../../lib/history/events.js";
import type { Random } from "../random.js";
import { SimulatedCrash, type Host, type World } from "../world.js";
import type { App } from "./app.js";
import { inputFor, orchestratorName, pad, type Note } from "./orchestrator.js";
import { eventsFor, type Programs } from "./program.js";

type Answer = "accepted" | "refused" | "error";

export interface Start {
  readonly instanceId: string;
  readonly startId: string;
  /** What each request for it was told. After an error, the request may still take effect at any time. */
  readonly answers: Answer[];
  /** Sends the signals that it needs, unless that has been done. */
  accompany(): void;
}

/** No program waits for it. */
export const unreadEvent = "unread";
const unread: SignalRequest = { type: "EventRaised", name: unreadEvent };

async function wake({ hub }: App, instanceId: string): Promise<void> {
  const { executionId = "" } = (await hub.histories.sentinel(instanceId)) ?? {};
  await hub.queues.sendAll([wakeUp(hub.runtime.newId(), instanceId, executionId, hub.runtime.now())]);
}

/** As an official client sends a signal. */
async function enqueue(
  { hub }: App,
  instanceId: string,
  request: SignalRequest,
  signalId: string,
): Promise<void> {
  if (!(await hub.instances.get(instanceId))) return;
  const event = {
    input: "null",
    ...request,
    signalId,
    timestamp: hub.runtime.now().toISOString(),
  } as SignalEvent;
  await hub.queues.send({ id: hub.runtime.newId(), instanceId, event });
}

export class Callers {
  readonly starts: Start[] = [];
  /** The name of each event that was sent, by the key in its value. */
  readonly events = new Map<string, string>();
  readonly terminated = new Set<string>();
  /** The ids of the signals that one caller sent in turn, each once the one before was accepted. */
  readonly sequences: string[][] = [];
  /** The instance id of each event among those, by its signal id. */
  readonly acceptedEvents = new Map<string, string>();
  /** Ids that a suspend may reach after its caller has given up on it. */
  readonly doubtful = new Set<string>();
  /** Ids that a purge may have taken while they were live. */
  readonly cutShort = new Set<string>();
  /** Ids that a recursive purge took whole, by its own word, and when that purge began. */
  readonly purgedFamilies: { instanceId: string; at: number }[] = [];
  /** Requests that have had no answer yet. */
  waiting = 0;

  constructor(
    private readonly world: World,
    private readonly random: Random,
    private readonly programs: Programs,
    private readonly hosts: readonly Host<App>[],
  ) {}

  /** Starts a program under the id; and sometimes another, at once or later, with or without a purge. */
  use(instanceId: string, reuse: number, purges: number): void {
    const { random } = this;
    this.start(instanceId, 0);
    if (random.chance(purges)) {
      const live = random.chance(0.3);
      this.later(random.int(0, live ? 500 : 100), () => this.purge(instanceId, live ? 3 : 12, live));
      if (random.chance(0.5)) this.start(instanceId, random.pick([500, 5000, 40_000]));
      return;
    }
    if (!random.chance(reuse)) return;
    const delay = random.pick([0, 0, 200, 500, 5000, 200_000, 200_000, 1_000_000]);
    this.start(instanceId, delay);
    if (delay < 5000 || !random.chance(0.7)) return;
    this.later(delay + random.pick([-3000, random.int(-60, 60), random.int(-60, 60)]), () =>
      this.purge(instanceId, 1),
    );
  }

  /** Sends a signal, sometimes twice at once. */
  signal(instanceId: string, request: SignalRequest, delay = 0): void {
    const signalId = this.random.id();
    if (this.random.chance(0.1))
      return this.later(delay, () => this.ask((app) => enqueue(app, instanceId, request, signalId)));
    for (const copy of this.copies()) {
      this.later(delay + copy, () =>
        this.ask(({ hub }) => sendSignal(hub, instanceId, { ...request, signalId })),
      );
    }
  }

  private async inTurn(instanceId: string, requests: readonly SignalRequest[], pause: number): Promise<void> {
    const accepted: string[] = [];
    this.sequences.push(accepted);
    for (const each of requests) {
      const [request, answers] = [{ ...each, signalId: this.random.id() }, [] as Answer[]];
      await this.ask(async ({ hub }) => {
        await checkSuspension(hub, instanceId, request);
        await sendSignal(hub, instanceId, request);
      }, answers);
      const isAccepted = answers.includes("accepted");
      if (isAccepted && each.type === "EventRaised") this.acceptedEvents.set(request.signalId, instanceId);
      if (isAccepted) accepted.push(request.signalId);
      // A suspend that got an error and then a refusal may yet take effect, after its resume was refused.
      else if (answers.includes("error")) this.doubtful.add(instanceId);
      await this.world.runtime.sleep(this.random.next() * pause);
    }
  }

  /** With `tries`, it asks again until the instance has ended, as a job that tidies up would. */
  private async purge(instanceId: string, tries: number, live = false): Promise<void> {
    const { random, world } = this;
    const recursive = random.chance(0.5);
    const options = {
      recursive,
      filter: live ? undefined : {},
      removeJournals: async () => {},
      overdue: () => false,
    };
    if (live) this.cutShort.add(instanceId);
    for (let done = false; !done && tries-- > 0; await world.runtime.sleep(random.int(0, 600))) {
      await this.ask(async ({ hub }) => {
        const [run, at] = [new PurgeRun({ ...options, hub }), world.clock.now];
        done = (await run.purge(instanceId)) === "purged";
        if (done && recursive && run.mayRemain.length === 0) this.purgedFamilies.push({ instanceId, at });
      });
    }
  }

  private start(instanceId: string, delay: number): void {
    const { random } = this;
    const program = this.programs.make();
    const run = `${instanceId}.${this.starts.length}`;
    let accompanied = false;
    const accompany = () => {
      if (!accompanied) this.accompany(instanceId, run, eventsFor(program));
      accompanied = true;
    };
    const start: Start = { instanceId, startId: random.id(), answers: [], accompany };
    this.starts.push(start);
    const startAt = random.chance(0.05)
      ? new Date(this.world.clock.now + random.pick([5000, 3_600_000]))
      : undefined;
    const input = JSON.stringify(inputFor(program, run));
    const request = { name: orchestratorName, instanceId, startId: start.startId, input, startAt };
    for (const copy of this.copies()) {
      this.later(delay + copy, async () => {
        await this.ask(({ hub }) => startInstance(hub, request), start.answers);
        if (start.answers.includes("accepted")) accompany();
      });
    }
  }

  private accompany(instanceId: string, run: string, eventNames: readonly string[]): void {
    const { random } = this;
    const sometime = () => random.next() * random.pick([0, 100, 1000, 10_000, 200_000]);
    if (random.chance(0.12)) {
      const between = Array.from({ length: random.int(0, 2) }, () => unread);
      const requests = [
        { type: "ExecutionSuspended" } as const,
        ...between,
        { type: "ExecutionResumed" } as const,
      ];
      this.later(sometime(), () => this.inTurn(instanceId, requests, random.pick([0, 0, 1000, 200_000])));
    }
    if (random.chance(0.2)) {
      const requests = Array.from({ length: random.int(2, 8) }, () => unread);
      this.later(sometime(), () => this.inTurn(instanceId, requests, 0));
    }
    if (random.chance(0.1)) {
      this.later(sometime(), () => this.ask(({ hub, registry }) => forceReplay(hub, registry, instanceId)));
    }
    if (random.chance(0.05)) this.later(sometime(), () => this.ask((app) => wake(app, instanceId)));
    // More than one transaction holds, for continue-as-new to carry along.
    const many = random.chance(0.004) ? 105 : random.pick([0, 0, 0, 0, 0, 1]);
    for (let n = 0; n < many; n++) this.signal(instanceId, unread);
    if (random.chance(0.1)) {
      this.terminated.add(instanceId);
      const reason = `stop${pad(this.programs.padding())}`;
      this.signal(
        instanceId,
        { type: "ExecutionTerminated", reason, recursive: random.chance(0.5) },
        sometime(),
      );
      // Without its events the instance ends only if the terminate is not lost.
      if (random.chance(0.5)) return;
    }
    eventNames.forEach((name, index) => {
      const note: Note = { key: `${run} event ${index}`, padding: pad(this.programs.padding()) };
      this.events.set(note.key, name);
      this.signal(instanceId, { type: "EventRaised", name, input: JSON.stringify(note) }, sometime());
    });
  }

  private copies(): number[] {
    return this.random.chance(0.2) ? [0, this.random.pick([0, 20, 2000, 1_500_000])] : [0];
  }

  private later(milliseconds: number, work: () => Promise<unknown>): void {
    this.world.clock.after(milliseconds, () => this.world.spawn(work));
  }

  private async ask(request: (app: App) => Promise<unknown>, answers: Answer[] = []): Promise<unknown> {
    this.waiting++;
    try {
      for (; ; await this.world.runtime.sleep(this.random.int(0, 3000))) {
        const { process, app } = this.random.pick(this.hosts);
        try {
          await process.attempt(() => request(app));
          return answers.push("accepted");
        } catch (error) {
          this.world.trace?.(`a caller hears: ${String(error)}`);

          const refusals = [
            "instance-exists",
            "instance-ended",
            "unknown-instance",
            "already-suspended",
            "not-suspended",
          ];
          if (error instanceof RespoolError && refusals.includes(error.code)) return answers.push("refused");
          if (!(error instanceof SimulatedCrash || isTransient(error))) throw error;
          answers.push("error");
        }
      }
    } finally {
      this.waiting--;
    }
  }
}
