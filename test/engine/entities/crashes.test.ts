// Staged call by call, since a seed's story changes with the code.
import { expect, test } from "vitest";
import { Registry } from "../../../lib/engine/registry.js";
import { readEntity } from "../../../lib/instances/entities/read.js";
import { signalEntity } from "../../../lib/instances/entities/signal.js";
import { Rig } from "../../simulation/rewind/rig.js";
import { noFaults, World } from "../../simulation/world.js";

function registry(runtime) {
  const made = new Registry();
  // So slow that each operation ends its batch.
  made.addEntity("slow", async ({ df }) => {
    await runtime.sleep(2000);
    df.signalEntity({ name: "list", key: "a" }, "push", df.getInput());
  });
  made.addEntity("relay", ({ df }) => df.signalEntity({ name: "list", key: "a" }, "push", df.getInput()));
  made.addEntity("list", ({ df }) => df.setState([...df.getState(() => []), df.getInput()]));
  return made;
}

/** Two signals, and then the first again under its id. Each of the hosts' calls that `dies` picks ends its host. */
async function relayed(dies: (call: number) => boolean) {
  const world = new World(1, noFaults);
  const rig = await Rig.start(world, { registry });
  const { hub } = rig.direct;
  const send = (n: number) =>
    signalEntity(hub, "@relay@a", { op: "", input: `${n}`, signalId: `${n}`.repeat(32) });
  let calls = 0;
  world.script = () => (dies(++calls) ? "crashAfter" : undefined);
  await send(1);
  await world.run(5000);
  await send(2);
  await send(1);
  await rig.rest();
  return { calls, state: (await readEntity(hub, "@list@a"))?.state.state };
}

test("an entity's signals go out once and in order, whichever one or two calls the host dies after", async () => {
  const { calls } = await relayed(() => false);
  expect(calls).toBeGreaterThan(20);
  for (let first = 1; first <= calls; first++) {
    for (let second = first; second <= first + 12; second++) {
      const { state } = await relayed((call) => call === first || call === second);
      expect(state, `after calls ${first} and ${second}`).toBe("[1,2]");
    }
  }
});

test("a batch's signals go out although an earlier batch's removal of its inbox entries lands late", async () => {
  const world = new World(1, noFaults);
  const rig = await Rig.start(world, { registry });
  const { hub } = rig.direct;
  await Promise.all(["1", "2"].map((input) => signalEntity(hub, "@slow@a", { op: "", input })));
  const { entries } = await hub.inbox.read("@slow@a");
  const stateOf = ({ writes = [] }) =>
    writes.find(({ row }) => row.cells?.Name === "@slow@a")?.row.cells.Input;
  let step = "first removal";
  world.script = (call) => {
    const removes = call.method === "delete" || call.writes?.some(({ kind }) => kind === "delete");
    if (step === "first removal" && removes && call.resource.endsWith("Inbox")) {
      step = "second commit";
      return "crashBefore";
    }
    if (step !== "second commit" || !call.resource.endsWith("History") || !stateOf(call)) return undefined;
    step = "late removal";
    void hub.inbox.remove(entries);
    return "crashAfter";
  };
  await rig.rest();
  expect([step, (await readEntity(hub, "@list@a"))?.state.state]).toEqual(["late removal", "[1,2]"]);
});
