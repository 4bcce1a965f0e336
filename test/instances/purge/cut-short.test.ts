import { expect, test } from "vitest";
import { PurgeRun } from "../../../lib/instances/purge/purge-instance.js";
import { startInstance } from "../../../lib/instances/start.js";
import { echo, purging, stage } from "../../engine/stage.js";

test("a recursive purge that fails at any write finds a forgotten child when it is repeated", async () => {
  for (let failing = 1, failed = true; failed; failing++) {
    const { world, hub, client, work } = await stage();
    await startInstance(hub, { name: "parent", instanceId: "a" });
    await work();
    await startInstance(hub, echo("1"));
    await world.run();
    let writes = 0;
    world.script = ({ changes }) => (changes && ++writes === failing ? "unavailable" : undefined);
    const purge = () => world.drive(new PurgeRun({ ...purging, recursive: true, hub: client }).purge("a"));
    failed = await purge().then(
      () => false,
      () => true,
    );
    await purge();
    const pages = await Promise.all([hub.histories.table.query({}), hub.instances.table.query({})]);
    expect(
      pages.flatMap(({ rows }) => rows),
      `write ${failing}`,
    ).toEqual([]);
  }
});
