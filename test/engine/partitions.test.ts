import { expect, test } from "vitest";
import { TaskHub } from "../../lib/hub/hub.js";
import { recordPartitionCount } from "../../lib/hub/queues/partitions.js";
import { World } from "../simulation/world.js";

test("a count in the settings serves an attached hub only while the hub records none", async () => {
  const { runtime, storage } = new World(1);
  const names = { name: "Orders", alias: "Orders", connection: "Store" };
  const count = (partitionCount?: number) =>
    new TaskHub({
      runtime,
      storage,
      ...names,
      kind: "attached",
      writable: true,
      partitionCount,
    }).partitionCount();
  await expect(count()).rejects.toMatchObject({ code: "unknown-partition-count" });
  expect(await count(8)).toBe(8);
  await recordPartitionCount(storage, "Orders", 2, runtime.now());
  expect(await count(8)).toBe(2);
});
