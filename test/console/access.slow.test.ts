// Keys, outages, and several hubs.
import { beforeAll, expect, test } from "vitest";
import { openHub } from "../interop/hubs.js";
import { Rig } from "../scenarios/rig.js";
import { faults } from "../scenarios/stuck/planting.js";
import { Api } from "../support/api.js";
import { inspect, press, shows, textOf, useBrowser } from "./browser.js";

const key = "s3cret-key";
const rig = new Rig({
  app: "test/console/app.js",
  key,
  env: { RESPOOL_ATTACHED_HUBS: "Audit", RESPOOL_ATTACHED_PARTITIONS: "4" },
});
const open = useBrowser(() => rig.host, key);
let sweep;

beforeAll(async () => {
  const audit = openHub(rig.azurite.connectionString, "Audit");
  const { histories, instances, storage, names, payloads } = audit;
  await Promise.all(
    [histories.table, instances.table, storage.queue(names.activities), payloads.container].map((each) =>
      each.create(),
    ),
  );
  await faults["stale-status"](audit, "audit-1");
  sweep = await new Api(rig.host, "Audit").job("sweeps", { graceSeconds: 0 });
  await rig.api.run("packing", { note: "x".repeat(200) }, "done");
});

test("the page opens without a key, holds no data, and says when a key is wrong", async () => {
  const reply = await rig.host.get("console", { "x-functions-key": undefined });
  expect([reply.status, reply.text.includes("audit-1")]).toEqual([200, false]);
  const page = await open("", { signIn: "wrong" });
  expect(await page.getByRole("alert").innerText()).toBe("The app refused that key.");
  await inspect(page, "key");
});

test.for([`?code=${key}#instance?id=done`, `#instance?code=${key}&id=done`])(
  "the key is used, and taken out of %s",
  async (place) => {
    const page = await open(place, { signIn: "" });
    await shows(page, "Completed");
    const addresses = await page.evaluate(() => globalThis.navigation.entries().map(({ url }) => url));
    expect(addresses).toEqual([`${rig.host.url}/console#instance?id=done`]);
    await press(page, "Forget the key");
    await page.getByLabel("Function key").waitFor();
    expect(await page.evaluate(() => sessionStorage.getItem("respool-key"))).toBeNull();
  },
);

test.for([
  [{ status: 200, body: "<p>Sign in</p>" }, "A function of the app's own answered, and not Respool."],
  [{ status: 401 }, "The app refused the key for this call."],
  [{ status: 502 }, "The app answered with status 502."],
  [
    { status: 409, json: { error: { code: "c", message: "It is so.", remedy: "Do this." } } },
    "It is so. Do this.",
  ],
] as const)("the response %j is explained", async ([response, message]) => {
  const page = await open("#scans");
  await page.route(/\/api\/summary/, (route) => route.fulfill(response));
  await page.getByRole("link", { name: "Instances" }).click();
  expect(await page.getByRole("alert").innerText()).toContain(message);
});

test("a read-only hub offers no change, and no hub shows another's findings or scans", async () => {
  const page = await open("#findings");
  await page.getByText("No recent sweep").waitFor();
  await page.getByRole("link", { name: "Scans" }).click();
  await page.getByText("This hub has no such scans.").waitFor();
  await page.goto(`${rig.host.url}/console#scan?id=${sweep.id}`);
  await page.getByRole("link", { name: "audit-1" }).click();
  await page.getByRole("region", { name: "Findings" }).waitFor();
  expect(await page.getByLabel("Task hub").inputValue()).toBe("Audit");
  expect(await page.getByRole("button", { name: /…$|^Repair/ }).allInnerTexts()).toEqual(["Export…"]);
  await inspect(page, "read-only");
  await page.getByRole("link", { name: "Instances" }).click();
  await page.getByText("1 match.").waitFor();
  expect(await page.getByRole("checkbox").count()).toBe(0);
  await page.goto(`${rig.host.url}/console#instances?taskHub=Typo`);
  expect(await page.getByRole("alert").innerText()).toContain("no hub called Typo");
});

test("the console opens though a hub cannot be reached", async () => {
  const error = { code: "storage-unavailable", message: "Storage gave no answer.", remedy: "Wait." };
  const json = { healthy: false, hubs: [{ taskHub: "Respool", kind: "own", error }], error };
  const page = await open("#scans");
  await page.getByLabel("Task hub").waitFor();
  await page.route(/\/api\/health/, (route) => route.fulfill({ status: 503, json }));
  await page.reload();
  expect(await page.getByRole("alert").innerText()).toBe("Storage gave no answer. Wait.");
});

test("the view keeps its place through an outage and a changed key, and then carries on", async () => {
  await rig.api.start("waits", { note: "x".repeat(200) }, "patient");
  const page = await open("#instance?id=patient");
  await press(page, "Open input");
  const { port } = new URL(rig.host.url);
  await rig.host.stop();
  await page.getByRole("alert").getByText("The app did not answer.").first().waitFor();
  expect(await page.locator("body").innerText()).toMatch(/This is as of \d\d:/);
  await inspect(page, "outage");
  await rig.host.restart({ key: "another", args: ["--port", port] });
  await rig.api.raise("patient", "go");
  await press(page, "Enter a key");
  await page.getByLabel("Function key").pressSequentially("another\n");
  await shows(page, "Completed");
  await page.getByRole("alert").first().waitFor({ state: "detached" });
  expect(await textOf(page, "Facts")).toContain('{\n  "note"');
});
