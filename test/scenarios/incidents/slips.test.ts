// What the command line says about a slip that would otherwise pass unseen.
import { expect, test } from "vitest";
import { respool } from "../../cli/run.js";
import { instance, ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";

const rig = new Rig({ app: "test/scenarios/incidents/app.js" });
const run = (line: string) => respool(line, { env: { RESPOOL_URL: rig.host.url } });

test("a diagnosis names an event that came in another spelling", async () => {
  await rig.api.start("order", { waits: "first" }, "misspelled");
  await ok(rig.api.post(instance("misspelled", "raiseEvent/Go%20"), true));
  const said = '"Go " was raised, but only "go" will do.';
  await waitFor(async () => expect((await run("diagnose misspelled")).out).toContain(said));
});

test("a purge says that it leaves descendants", async () => {
  await rig.api.run("order", { child: {} }, "parent");
  expect((await run("purge parent --dry-run")).err).toContain("It has 1 descendant. Only --recursive");
  expect((await run("purge parent --dry-run --recursive")).err).not.toContain("descendant");
});

test("verify says that its filter matched nothing", async () => {
  expect((await run("verify --name ordre")).err).toContain("No instance was checked.");
});

test("a list shows the spaces around an id", async () => {
  await rig.api.run("order", {}, "spaced ");
  expect((await run("list --prefix spaced")).out).toContain('"spaced "');
});
