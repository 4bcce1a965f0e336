import assert from "node:assert/strict";
import { RespoolError } from "../../../lib/util/errors.js";
import { replayHistory } from "../../../lib/engine/replay/replay.js";
import { sendSignal } from "../../../lib/instances/signals.js";
import { startInstance } from "../../../lib/instances/start.js";
import { Interpreter } from "../engine/interpreter.js";
import { inputFor, keyInError, orchestratorName } from "../engine/orchestrator.js";
import { eventsFor, type Program } from "../engine/program.js";
import type { Random } from "../random.js";
import type { Watcher } from "./checks.js";
import type { Rig } from "./rig.js";

export const root = "root";
type Signal = Parameters<typeof sendSignal>[2];

/** The life of one root instance, as those who use it make it. */
export class Story {
  private readonly interpreter = new Interpreter({ takeEvent: () => undefined, mended: true, lost: true });
  private endedChildAlone = false;

  constructor(
    private readonly rig: Rig,
    private readonly random: Random,
    private readonly program: Program,
    private readonly watcher: Watcher,
  ) {}

  /** Starts it and disturbs it. It may be left waiting or suspended. */
  async begin(): Promise<void> {
    const { rig, random, program } = this;
    const input = JSON.stringify(inputFor(program, root));
    await startInstance(rig.direct.own, { name: orchestratorName, instanceId: root, input });
    for (let left = random.int(0, 4); left > 0; left--) await this.disturb();
    await (random.chance(0.2) ? rig.rest() : this.end());
  }

  /** Lets a little time go by, then sends something. */
  async disturb(): Promise<void> {
    const { rig, random, program } = this;
    await rig.world.run(random.pick([20, 100, 300, 3000]) * random.next());
    const events = eventsFor(program);
    const roll = random.next();
    if (roll < 0.4 && events.length > 0) return this.raise(random.pick(events));
    if (roll < 0.75)
      return this.send(root, { type: random.pick(["ExecutionSuspended", "ExecutionResumed"]) });
    const id = random.chance(0.5) ? root : await this.someChild();
    const recursive = random.chance(0.5);
    this.endedChildAlone ||= id !== root && !recursive;
    await this.send(id, { type: "ExecutionTerminated", reason: "by hand", recursive });
  }

  /** A descendant that has a history, or else the root. */
  async someChild(id = root): Promise<string> {
    const { histories } = this.rig.direct.own;
    const events = (await histories.read(id))?.events ?? [];
    const children = events.filter((event) => event.type === "SubOrchestrationInstanceCreated");
    const child = children.length > 0 ? this.random.pick(children).instanceId : undefined;
    if (child === undefined || !(await histories.start(child))) return id;
    return this.random.chance(0.5) ? this.someChild(child) : child;
  }

  /** Gives the root whatever it waits for. Everything must then end, in a way that the program allows. */
  async end(): Promise<void> {
    const { rig, watcher } = this;
    const { own, registry } = rig.direct;
    for (let round = 0; ; round++) {
      await rig.rest();
      const live = await watcher.checkTables();
      if (live.length === 0) return this.checkEnding();
      const rows = await Promise.all(live.map((id) => own.instances.get(id)));
      const suspended = rows.filter((row) => row!.runtimeStatus === "Suspended");
      // An undo can bring back a suspended child whose root has ended.
      assert(round < 50 && (live.includes(root) || suspended.length > 0), `${live.join(", ")} never end`);
      for (const row of suspended) await this.send(row!.instanceId, { type: "ExecutionResumed" });
      if (suspended.length > 0) continue;
      const events = await own.payloads.loadAll((await own.histories.read(root))!.events);
      const [awaited] = replayHistory(registry, events)!.awaitedEvents;
      assert(awaited !== undefined, `${live.join(", ")} hang`);
      await this.raise(awaited);
    }
  }

  private async checkEnding(): Promise<void> {
    const { own } = this.rig.direct;
    const row = (await own.instances.get(root))!;
    const output = (await own.payloads.read(row.output)) ?? "";
    // A terminated child gives its parent an error that no program foresees.
    if (row.runtimeStatus === "Terminated" || /by hand|was terminated|was discarded/.test(output)) return;
    // Its own children run on, and keep the ids that its retry asks for.
    if (this.endedChildAlone && output.includes("InstanceExistsError")) return;
    if (row.runtimeStatus === "Failed") this.interpreter.checkFailed(this.program, root, keyInError(output));
    else this.interpreter.checkCompleted(this.program, root, JSON.parse(output).seen);
  }

  private raise(name: string): Promise<void> {
    return this.send(root, { type: "EventRaised", name, input: JSON.stringify({ key: name, padding: "" }) });
  }

  private async send(id: string, signal: Signal): Promise<void> {
    await sendSignal(this.rig.direct.own, id, signal, { replayEnded: false }).catch((error: unknown) => {
      if (!(error instanceof RespoolError) || !["gone", "missing"].includes(error.kind)) throw error;
    });
  }
}
