import { expect, test } from "vitest";
import { ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";

const settings = (values: Record<string, string>) =>
  Object.fromEntries(
    Object.entries(values).map(([name, value]) => [
      `AzureFunctionsJobHost__extensions__durableTask__${name}`,
      value,
    ]),
  );
const rig = new Rig({ app: "test/scenarios/app/versions-app.js", env: settings({ defaultVersion: "1.0" }) });
const deploy = (values: Record<string, string>) => rig.host.restart({ env: settings(values) });
const outputOf = async (id: string) => (await rig.api.ended(id)).output;
const rejected = (id: string) => waitFor(() => rig.host.output.includes(`"${id}" waits for another version`));

test("starts and children get the default version, unless they name one, and a new generation keeps it", async () => {
  expect(await outputOf(await ok(rig.api.post("starter")))).toEqual(["1.0", "1.0"]);
  expect(await outputOf(await rig.api.start("versioned", "again", "old", { version: "0.7" }))).toEqual([
    "0.7",
    "1.0",
  ]);
  expect(await outputOf(await rig.api.start("parent", null, "parent"))).toEqual([
    ["1.0", "1.0"],
    ["0.5", "1.0"],
  ]);
});

test("a newer instance waits with its events until its version is deployed, and can be terminated meanwhile", async () => {
  for (const id of ["newer", "unwanted"]) {
    await rig.api.start("versioned", "waits", id, { version: "2.0" });
    await rig.api.raise(id, "go");
    await rejected(id);
  }
  await rig.api.terminate("unwanted");
  await rig.api.reaches("unwanted", "Terminated");
  expect((await rig.api.status("newer")).runtimeStatus).toBe("Pending");
  expect(await rig.api.diagnose("newer", { graceSeconds: 0 })).toMatchObject({
    findings: [],
    waitingFor: [{ type: "version", name: "2.0" }, { type: "start" }],
  });
  await rig.api.reaches(await rig.api.start("versioned", "waits", "older"), "Running");

  await deploy({ defaultVersion: "2.0", versionMatchStrategy: "Strict" });
  expect(await outputOf("newer")).toEqual(["2.0", "2.0"]);
});

test("under Strict an older instance waits too, and under Fail it fails and says why", async () => {
  await rig.api.raise("older", "go");
  await rejected("older");
  expect(await rig.events("older", "EventRaised")).toEqual([]);
  await deploy({ versionFailureStrategy: "Fail" });
  expect(await outputOf("older")).toBe(
    'VersionMismatch: It has version "1.0", the app has version "2.0", and versionMatchStrategy is Strict.',
  );
});
