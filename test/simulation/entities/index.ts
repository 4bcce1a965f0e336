import { PurgeRun } from "../../../lib/instances/purge/purge-instance.js";
import { signalEntity } from "../../../lib/instances/entities/signal.js";
import { sendSignal } from "../../../lib/instances/signals.js";
import { startInstance } from "../../../lib/instances/start.js";
import { hasRows } from "../../../lib/storage/rows.js";
import { isTransient, RespoolError } from "../../../lib/util/errors.js";
import { Random } from "../random.js";
import { Rig, type App } from "../rewind/rig.js";
import { noFaults, SimulatedCrash, World } from "../world.js";
import { diaryId, diaryRegistry, Programs } from "./programs.js";
import { checkBlobs, checkDiaries, checkInstances, readDiaries } from "./verdict.js";
import { Witness } from "./witness.js";

const minutes = 60_000;

/** Clients and operators, who all act at once. */
class Callers {
  readonly counts: Record<string, number> = {};

  constructor(
    private readonly rig: Rig,
    private readonly random: Random,
    private readonly programs: Programs,
    private readonly witness: Witness,
  ) {}

  /** It repeats a signal under one key until that is accepted, or else tries once and goes on. */
  async signals(sender: string, keyed: boolean): Promise<void> {
    for (let left = this.random.int(1, 5); left > 0; left--) {
      const { key, ...note } = this.programs.request();
      const signalId = keyed ? this.random.id() : undefined;
      const signal = { op: "note", input: JSON.stringify({ ...note, sender }), signalId };
      const send = ({ hub }: App) => signalEntity(hub, diaryId(key), signal);
      const accepted = await (keyed ? this.ask(send) : this.once(send));
      this.witness.add(diaryId(key), sender, { tag: note.tag, doubtful: !accepted });
      await this.pause();
      if (keyed && this.random.chance(0.2)) await this.once(send);
    }
  }

  async runs(instanceId: string): Promise<void> {
    const { random } = this;
    const input = JSON.stringify(this.programs.program());
    const start = { name: "program", instanceId, input, startId: random.id() };
    await this.pause();
    await this.ask(({ hub }) => startInstance(hub, start));
    while (random.chance(0.35)) {
      await this.pause();
      const action = random.pick(["terminate", "purge", "rewind", "rewind"] as const);
      await this[action](instanceId).then(
        () => (this.counts[action] = (this.counts[action] ?? 0) + 1),
        (error: unknown) => {
          // It may have ended, been purged, or be in another operation.
          if (!(error instanceof RespoolError)) throw error;
        },
      );
    }
  }

  private terminate(instanceId: string) {
    const recursive = this.random.chance(0.5);
    return this.once(({ hub }) => sendSignal(hub, instanceId, { type: "ExecutionTerminated", recursive }));
  }

  /** A purge that is cut short leaves its instance held, until someone repeats it. */
  private async purge(instanceId: string): Promise<void> {
    this.witness.purged.add(instanceId);
    try {
      await this.ask(({ hub, operations }) => {
        const removeJournals = operations.forget.bind(operations);
        return new PurgeRun({ hub, recursive: false, removeJournals, overdue: () => false }).purge(
          instanceId,
        );
      });
    } catch (error) {
      if ((error as RespoolError).kind !== "conflict") throw error;
      await this.rig.world.runtime.sleep(minutes);
      await this.once(({ operations }) => operations.maintain());
      await this.purge(instanceId);
    }
  }

  private async rewind(instanceId: string) {
    const { random } = this;
    const length = (await this.rig.direct.hub.histories.read(instanceId))?.events.length ?? 0;
    const to = random.chance(0.3) ? "failure" : { index: random.int(0, Math.max(0, length - 1)) };
    const request = { reason: "test", to, force: true, keepResults: random.chance(0.8) } as const;
    const origin = { id: random.id() };
    await this.ask(({ hub, operations }) =>
      operations.rewind(hub, instanceId, request, origin).catch((error: RespoolError) => {
        if (error.code === "replay-mismatch") throw new Error(error.message);
        throw error;
      }),
    );
    if (!random.chance(0.2)) return;
    await this.pause();
    await this.once(({ operations }) => operations.undo(origin.id, { force: true }));
  }

  private pause(): Promise<void> {
    return this.rig.world.runtime.sleep(this.random.int(0, this.random.pick([0, 100, 1000, 3000, 60_000])));
  }

  /** False if the host died, or storage failed it. */
  private async once(work: (app: App) => Promise<unknown>): Promise<boolean> {
    const { process, app } = this.random.pick(this.rig.hosts);
    try {
      await process.attempt(() => work(app));
      return true;
    } catch (error) {
      if (!(error instanceof SimulatedCrash) && !isTransient(error)) throw error;
      return false;
    }
  }

  private async ask(work: (app: App) => Promise<unknown>): Promise<true> {
    while (!(await this.once(work))) await this.rig.world.runtime.sleep(1000);
    return true;
  }
}

/** Orchestrations, clients and operators share a few entities on up to four hosts. Throws on any violation. */
export async function simulate(seed: number): Promise<Record<string, number>> {
  const random = new Random(seed, 1);
  const faultless = random.chance(0.05);
  const world = new World(seed, faultless ? noFaults : {});
  let runs = 0;
  const rig = await Rig.start(world, {
    registry: (runtime) => diaryRegistry(runtime, () => runs++),
    hosts: random.int(1, 4),
  });
  const { hub } = rig.direct;
  const programs = new Programs(random);
  const witness = new Witness(hub);
  world.afterCall = (call, _process, error) => (error ? undefined : witness.saw(call));

  const callers = new Callers(rig, random, programs, witness);
  for (let n = random.int(1, 3); n > 0; n--) world.spawn(() => callers.runs(`run${n}`));
  for (let n = random.int(0, 2); n > 0; n--)
    world.spawn(() => callers.signals(`client${n}`, random.chance(0.6)));
  await world.run(random.pick([1, 30, 60]) * minutes);
  world.calm();
  await rig.rest();
  // A sender that died before its wake-up, and a write that landed after its purge, are left to the minute timer.
  if (witness.purged.size > 0 || (await hasRows(hub.inbox.table, {}))) {
    await world.run(11 * minutes);
    await rig.ask(({ engine }) => engine.maintain());
    await rig.rest();
  }

  const diaries = await readDiaries(hub, programs.keys);
  checkDiaries(diaries, witness);
  await checkInstances(hub, diaries, faultless);
  const operations = [...diaries.values()].reduce((sum, { notes }) => sum + notes.length, 0);
  if (faultless) {
    if (runs !== operations) throw new Error(`${operations} operations ran the code ${runs} times`);
    await checkBlobs(hub, programs.keys);
  }
  return {
    ...world.counts,
    ...callers.counts,
    operations,
    "runs of an operation": runs,
    locks: witness.locks,
  };
}
