import { expect, test } from "vitest";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";
import { add, entityApp, range } from "./helpers.js";

const rig = new Rig({ app: entityApp, hosts: 3, leaseSeconds: 5 });

test("counter: 50 orchestrations each add 20 times on three hosts, one of which is killed", async () => {
  const steps = range(20).map(() => add("shared"));
  const ids = await Promise.all(range(50).map((n) => rig.via(n).start("steps", steps)));
  await waitFor(async () => (await rig.api.get("entities/counter/shared")).body >= 200);
  await rig.hosts[2]!.kill();
  for (const id of ids) await rig.api.reaches(id, "Completed");
  expect((await rig.api.get("entities/counter/shared")).body).toBe(1000);
});
