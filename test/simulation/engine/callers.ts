// What clients do to an instance id. Like a careful client, each repeats a request until it gets an answer.
import { isPassing, RespoolError } from "../../../lib/basics/errors.js";
import { forceReplay } from "../../../lib/engine/heal.js";
import { wakeLetter } from "../../../lib/engine/letters.js";
import { PurgeRun } from "../../../lib/engine/purge-instance.js";
import { sendSignal, type SignalRequest } from "../../../lib/engine/signals.js";
import { startInstance } from "../../../lib/engine/starts.js";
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

async function wake({ hub }: App, instanceId: string): Promise<void> {
  const { executionId = "" } = (await hub.histories.sentinel(instanceId)) ?? {};
  await hub.mail.sendAll([wakeLetter(hub.runtime.newId(), instanceId, executionId, hub.runtime.now())]);
}

export class Callers {
  readonly starts: Start[] = [];
  /** The name of each event that was sent, by the key in its value. */
  readonly events = new Map<string, string>();
  readonly terminated = new Set<string>();
  /** Requests that have had no answer yet. */
  waiting = 0;

  constructor(
    private readonly world: World,
    private readonly random: Random,
    private readonly programs: Programs,
    private readonly hosts: readonly Host<App>[],
  ) {}

  /** Starts a program under the id; and sometimes another, at once or later, with or without a purge. */
  use(instanceId: string, reuse: number): void {
    const { random } = this;
    this.start(instanceId, 0);
    if (!random.chance(reuse)) return;
    const delay = random.pick([0, 0, 200, 500, 5000, 200_000, 200_000, 1_000_000]);
    this.start(instanceId, delay);
    // A purge leaves nothing to fence with, so it waits until an id's first inserts can no longer be on their way.
    if (delay < 200_000 || !random.chance(0.7)) return;
    const options = { recursive: false, filter: {}, removeJournals: async () => {}, overdue: () => false };
    this.later(delay + random.pick([-30_000, random.int(-60, 60), random.int(-60, 60)]), () =>
      this.ask(({ hub }) => new PurgeRun({ ...options, hub }).purge(instanceId)),
    );
  }

  /** Sends a signal, sometimes twice at once. */
  signal(instanceId: string, request: SignalRequest, delay = 0): void {
    const signalId = this.random.id();
    for (const copy of this.copies()) {
      this.later(delay + copy, () =>
        this.ask(({ hub }) => sendSignal(hub, instanceId, { ...request, signalId })),
      );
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
      const delay = sometime();
      this.signal(instanceId, { type: "ExecutionSuspended", reason: "wait" }, delay);
      this.signal(instanceId, { type: "ExecutionResumed", reason: "go on" }, delay + sometime());
    }
    if (random.chance(0.1)) {
      this.later(sometime(), () => this.ask(({ hub, registry }) => forceReplay(hub, registry, instanceId)));
    }
    if (random.chance(0.05)) this.later(sometime(), () => this.ask((app) => wake(app, instanceId)));
    // More than one transaction holds, for continue-as-new to carry along.
    const unread = random.chance(0.004) ? 105 : random.pick([0, 0, 0, 0, 0, 1]);
    for (let n = 0; n < unread; n++) this.signal(instanceId, { type: "EventRaised", name: unreadEvent });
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

          const refusals = ["instance-exists", "instance-ended", "unknown-instance"];
          if (error instanceof RespoolError && refusals.includes(error.code)) return answers.push("refused");
          if (!(error instanceof SimulatedCrash || isPassing(error))) throw error;
          answers.push("error");
        }
      }
    } finally {
      this.waiting--;
    }
  }
}
