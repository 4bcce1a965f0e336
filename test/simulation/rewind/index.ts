import assert from "node:assert/strict";
import type { Operation } from "../../../lib/api/replies/operations.js";
import type { RewindPlan } from "../../../lib/api/replies/rewinds.js";
import { Registry } from "../../../lib/engine/registry.js";
import { hasEnded } from "../../../lib/history/events.js";
import { planFamilyRewind } from "../../../lib/repair/rewind/plan-rewind.js";
import { programRegistry } from "../engine/orchestrator.js";
import { Programs } from "../engine/program.js";
import { Random } from "../random.js";
import { noFaults, World } from "../world.js";
import { amendmentFor, checkAndResume } from "./amendments.js";
import { callsIn, checkRestored, endedBelow, stateOf, Watcher, type State } from "./checks.js";
import { instancesIn, Operator } from "./operator.js";
import { repairLostTasks, repairStaleStatus } from "./repairs.js";
import { Rig } from "./rig.js";
import { root, Story } from "./story.js";
import type { RewindTarget, RewindRequest } from "../../../lib/api/rewind-options.js";

class Rewinder {
  private rounds = 0;

  constructor(
    private readonly rig: Rig,
    private readonly random: Random,
    private readonly story: Story,
    private readonly watcher: Watcher,
    private readonly operator: Operator,
  ) {}

  /** Rewinds at one row and up to four times more, then undoes the last and the first. */
  async round(id: string, index: number): Promise<void> {
    const { rig, random, story, watcher, operator } = this;
    const amendment = await amendmentFor(rig, random, id, index);
    const request = { ...this.request({ index }), reason: `round ${++this.rounds}`, ...amendment };
    const { own, hub, operations } = rig.direct;
    const preview = await operations.planRewind(hub, id, request);
    const before = new Map<string, State>();
    for (const { instanceId } of preview.instances) before.set(instanceId, await stateOf(own, instanceId));
    const below = before.has(root) ? await endedBelow(hub, root) : [];
    if (random.chance(0.2)) await this.checkPlanWithoutCode(id, request, preview);

    const mark = watcher.mark();
    const first = await operator.operate("rewinds", (app, origin) =>
      app.operations.rewind(app.hub, id, request, origin),
    );
    assert(first, "A rewind of a family at rest is refused");
    const withoutTimes = (plan: unknown) =>
      JSON.stringify(plan, (key, value) => (key === "dueAt" ? 0 : value));
    const byId = ({ instances }: RewindPlan) =>
      instances.toSorted((a, b) => (a.instanceId < b.instanceId ? -1 : 1));
    assert.equal(
      withoutTimes(byId(first.plan as RewindPlan)),
      withoutTimes(byId(preview)),
      "The preview was wrong",
    );

    for (const field of Object.keys(amendment)) if (field !== "to") operator.count(`rewinds with ${field}`);
    if (request.result !== undefined || request.error !== undefined) {
      const { taskId } = before.get(id)!.events[request.to.index];
      assert(
        !preview.instances[0].rerun.some((call) => call.taskId === taskId),
        "A supplied task runs again",
      );
    }
    if (request.suspended) await checkAndResume(rig, id, request, preview);

    let done = [first];
    const rewoundLater = new Set<string>();
    for (let left = random.pick([0, 0, 0, 1, 1, 1, 2, 4]); left > 0; left--) {
      await (random.chance(0.4) ? story.end() : story.disturb());
      const again = this.request(
        random.pick<RewindTarget>([
          "failure",
          "failure",
          "start",
          "end",
          { index: random.int(0, index + 8) },
        ]),
      );
      const other = random.chance(0.7) ? id : await story.someChild();
      const second = await operator.operate(
        "rewinds",
        (app, origin) => app.operations.rewind(app.hub, other, again, origin),
        ...(typeof again.to === "object" ? ["no-such-point"] : []),
      );
      if (second) done = [second, first];
      for (const each of second ? instancesIn(second) : []) if (!before.has(each)) rewoundLater.add(each);
      if (left === 1) await (random.chance(0.8) ? story.end() : story.disturb());
    }
    if (!request.suspended) watcher.checkReruns(first.plan as RewindPlan, mark);

    let undone: Operation | undefined;
    for (const operation of done) {
      undone = await operator.undo(operation);
      if (operation !== first && random.chance(0.3)) await story.end();
    }
    if (undone && random.chance(0.1)) {
      const redone = await operator.undo(undone);
      undone = redone && (await operator.undo(redone));
    }
    await rig.rest();
    await watcher.checkTables();
    if (!undone) return;
    for (const [instanceId, state] of before)
      checkRestored(instanceId, state, await stateOf(own, instanceId));
    // A family that was live goes on after the undo, and may then use an id again.
    if (!hasEnded(before.get(root)?.status ?? "Running") || rewoundLater.size > 0) return;
    for (const [instanceId, state] of below) {
      checkRestored(instanceId, state, await stateOf(own, instanceId));
      operator.count("descendants as they were");
    }
  }

  private request(to: RewindTarget): RewindRequest {
    const { random } = this;
    return {
      reason: "simulation",
      to,
      force: true,
      // Our engine runs the hub whatever its kind, and loses no signal.
      sendersStopped: true,
      keepResults: random.pick([undefined, undefined, false]),
      keepEvents: random.pick([undefined, undefined, true, false]),
      timers: random.pick([undefined, undefined, "keep"]),
      children: random.pick([undefined, undefined, undefined, "restart"]),
    };
  }

  /** Without the code a plan can miss calls that kept results lead to, but it promises none that is not made. */
  private async checkPlanWithoutCode(
    id: string,
    request: RewindRequest,
    replayed: RewindPlan,
  ): Promise<void> {
    const { plan } = await planFamilyRewind(this.rig.direct.hub, new Registry(), id, request);
    for (const { instanceId, rerun } of plan.instances) {
      if (plan.warnings.some((w) => w.instanceId === instanceId && w.code === "stays-suspended")) continue;
      const made = callsIn(replayed.instances.find((other) => other.instanceId === instanceId)!.rerun);
      // A long timer runs in hops, and whether another is due depends on the clock, which the rewind moves.
      for (const call of callsIn(rerun.filter(({ type }) => type !== "timer")))
        assert(made.includes(call), `${instanceId} does not call ${call}`);
    }
  }
}

/** Runs a random program, then rewinds one of its instances at a row or two, again, and undoes it. */
export async function simulate(seed: number, everyRow = seed % 500 === 0): Promise<Record<string, number>> {
  const random = new Random(seed, 1);
  const world = new World(seed, random.chance(0.7) ? noFaults : {});
  const kind = random.chance(0.2) ? "attached" : "own";
  const child = random.chance(0.1) ? 0.5 : 0.17;
  const mix = { child, failure: 0.4, continueAsNew: 0.1, largeValue: 0.004, wideFanOut: 0 };
  const programs = new Programs(random, { ...mix, longTimer: kind === "own" ? 0.1 : 0 });
  let fixed = false;
  const onActivity = () => (fixed ? ("succeeds" as const) : undefined);
  const registry = (runtime: World["runtime"]) => programRegistry(programs, runtime, { onActivity });
  const fanOutMessages = seed % 4 === 2 ? 1 : undefined;
  const rig = await Rig.start(world, { registry, kind, hosts: random.int(1, 2), fanOutMessages });
  const watcher = new Watcher(rig.direct.own);
  world.afterCall = (call, _, error) => (error ? undefined : watcher.saw(call));
  // A seed's cost grows with its history's length, so most get the shorter of two programs.
  const [shorter, longer] = [programs.make(), programs.make()].sort(
    (a, b) => JSON.stringify(a).length - JSON.stringify(b).length,
  );
  const story = new Story(rig, random, (random.chance(0.2) ? longer : shorter)!, watcher);
  const operator = new Operator(rig, random);
  const rewinder = new Rewinder(rig, random, story, watcher, operator);

  await story.begin();
  const id = random.chance(0.6) ? root : await story.someChild();
  // Where an undo is refused, or the instance was live, the history that the next round finds is another.
  const length = async () => (await rig.direct.own.histories.read(id))!.events.length;
  const rounds = everyRow ? await length() : random.pick([1, 1, 1, 2]);
  for (let round = 0; round < rounds; round++) {
    fixed = random.chance(0.6);
    await rewinder.round(id, (everyRow ? round : random.int(0, 999)) % (await length()));
  }
  await story.end();
  if (random.chance(0.05)) await repairStaleStatus(rig, operator);
  if (kind === "attached" && random.chance(0.25)) {
    await repairLostTasks(rig, operator);
    await story.end();
  }
  const { crashAfter = 0, crashBefore = 0 } = world.counts;
  return { ...operator.counts, crashes: crashAfter + crashBefore, "storage requests": world.requests };
}
