// No test here runs the minute timer, because on Azure it runs in another process.
import { expect, test } from "vitest";
import { startInstance } from "../../lib/instances/start.js";
import { dateCell } from "../../lib/storage/rows.js";
import { boot } from "../simulation/engine/app.js";
import { registry, stage } from "./stage.js";

async function watchedHub() {
  const { world, hub, take, status } = await stage();
  const { engine } = boot(world.process("host"), registry);
  const partitions = hub.storage.table(hub.names.partitions);
  await partitions.create();
  return {
    world,
    countParked: () => world.drive(engine.parked.count(hub.names.control(0))),
    passMinute: () => world.drive(world.process("clock").runtime.sleep(60_000)),
    claimFor(seconds: number) {
      const ExpiresAt = dateCell(new Date(hub.runtime.now().getTime() + seconds * 1000));
      const row = {
        partitionKey: "",
        rowKey: hub.names.control(0),
        cells: { CurrentOwner: "vm", ExpiresAt },
      };
      return partitions.write({ kind: "upsert", row });
    },
    /** Hands the starts to the engine at the same moment, and gives the statuses. */
    async run(...ids: string[]) {
      for (const instanceId of ids) await startInstance(hub, { name: "echo", instanceId, input: "1" });
      const messages = await Promise.all(ids.map(() => take(hub.names.control(0))));
      await world.drive(Promise.all(messages.map((message) => engine.handleControl(...message))));
      return Promise.all(ids.map((id) => status(id)));
    },
  };
}

test("a process parks its messages within a minute of an official worker's coming, until it has gone", async () => {
  const { claimFor, passMinute, run, countParked } = await watchedHub();
  await claimFor(90);
  await passMinute();
  expect(await run("a", "b")).toEqual(["Pending", "Pending"]);
  expect(await countParked()).toBe(2);
  await passMinute();
  expect(await run("c")).toEqual(["Completed"]);
});

test("a process looks once a minute, and keeps its last answer if the look fails", async () => {
  const { world, claimFor, passMinute, run } = await watchedHub();
  let looks = 0;
  world.script = ({ resource }) =>
    resource === "SimPartitions" && ++looks !== 2 ? "unavailable" : undefined;
  await passMinute();
  expect([...(await run("a", "b")), ...(await run("c"))]).toEqual(["Completed", "Completed", "Completed"]);
  expect(looks).toBe(1);

  await claimFor(600);
  for (const id of ["d", "e"]) {
    await passMinute();
    expect(await run(id)).toEqual(["Pending"]);
  }
  expect(looks).toBe(3);
});
