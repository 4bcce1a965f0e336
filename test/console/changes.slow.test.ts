// Every change that the console offers, and what it must never do around one.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { forAll } from "../../lib/util/concurrency.js";
import { Rig } from "../scenarios/rig.js";
import { ok } from "../support/api.js";
import { waitFor } from "../support/wait.js";
import {
  confirm,
  inspect,
  planIsReady,
  press,
  pressByKeyboard,
  shows,
  textOf,
  useBrowser,
} from "./browser.js";

const rig = new Rig({ app: "test/console/app.js", proxied: true });
const open = useBrowser(() => rig.host);
const operationsOn = async (instanceId) => (await ok(rig.api.get("operations", { instanceId }))).operations;
const statuses = async (instanceIdPrefix) =>
  (await rig.api.list({ instanceIdPrefix })).map(({ runtimeStatus }) => runtimeStatus);
const tray = (page) => page.getByRole("complementary", { name: "Your changes" });

test("a failed order is found, rewound and undone by keyboard alone, and is then offered no second undo", async () => {
  await rig.api.run("order", {}, "keys");
  await ok(rig.api.post("samples/carrier/up"));
  const page = await open();
  await pressByKeyboard(page, "link", "1 Failed");
  await pressByKeyboard(page, "link", "keys");
  await pressByKeyboard(page, "button", "Rewind or amend…");
  await planIsReady(page);
  expect(await textOf(page, "Plan")).toMatch(/Keeps\s+the result of charge[^]*Runs again\s+activity ship$/);
  expect(await operationsOn("keys")).toEqual([]);
  await page.keyboard.type("carrier is back\n");
  await shows(page, "Completed");
  await ok(rig.api.post("samples/carrier/down"));

  await pressByKeyboard(page, "button", "Undo the rewind of keys");
  await page.getByText("has since recorded").waitFor();
  await page.keyboard.type("a mistake");
  await page.getByRole("checkbox", { name: /^Force/ }).press("Space");
  await pressByKeyboard(page, "button", "Undo");
  await shows(page, "Failed");
  await page.getByRole("link", { name: "Undone" }).waitFor();
  await page.getByRole("link", { name: "rewind", exact: true }).click();
  await page.getByRole("link", { name: "Undone" }).waitFor();
  expect(await page.getByRole("button", { name: /^Undo/ }).count()).toBe(0);
});

test("suspend, resume, raise, restart, terminate, export and purge", async () => {
  await rig.api.start("approval", null, "life");
  const page = await open("#instance?id=life");
  await press(page, "Suspend…");
  await confirm(page, "wait");
  await shows(page, "Suspended");
  await press(page, "Resume…");
  await confirm(page, "go on");
  await shows(page, "Running");
  await press(page, "Raise it: approved");
  await page.getByLabel("Data, as JSON").fill('{"by": "finance"}');
  await confirm(page);
  await shows(page, "Completed");
  expect((await rig.api.status("life")).output).toEqual({ by: "finance" });

  await press(page, "Export…");
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Save the file")]);
  await page.keyboard.press("Escape");
  await press(page, "Restart…");
  await confirm(page);
  await page.getByRole("link", { name: "Open the restart of life" }).click();
  await press(page, "Terminate…");
  await confirm(page, "enough");
  await shows(page, "Terminated");
  await page.goBack();
  await shows(page, "Completed");
  await press(page, "Purge…");
  await inspect(page, "purge");
  await confirm(page);
  await page.getByText("This hub has no such instance.").waitFor();
  expect(await page.getByRole("main").getByRole("button", { name: /…$/ }).count()).toBe(0);
  const document = JSON.parse(readFileSync(await download.path(), "utf8"));
  expect((await rig.api.job("imports", document)).state).toBe("succeeded");
});

test("an input is corrected, and the instance waits", async () => {
  await rig.api.run("order", { postcode: "0000" }, "amend");
  const page = await open("#instance?id=amend");
  await press(page, "Rewind or amend…");
  await page.getByLabel("Correct the input").check();
  await page.getByLabel("Input, as JSON").fill("{");
  await page.locator("dialog button[type=submit]:disabled").waitFor();
  await page.getByLabel("Input, as JSON").fill('{"postcode": "2611"}');
  await page.getByLabel("Leave it suspended").check();
  expect(await confirm(page, "customer called")).toContain(
    "the input is corrected; it waits until it is resumed",
  );
  await shows(page, "Suspended");
  expect((await rig.api.status("amend")).input).toEqual({ postcode: "2611" });
});

test("a change is held to the version that was shown", async () => {
  await rig.api.start("waits", null, "moves");
  await rig.api.reaches("moves", "Running");
  const page = await open("#instance?id=moves");
  await press(page, "Terminate…");
  await planIsReady(page);
  await rig.api.raise("moves", "other");
  await waitFor(async () => (await rig.events("moves", "EventRaised")).length > 0);
  await page.keyboard.type("stop\n");
  await page.getByText("It moved on while you were reading").waitFor();
  expect(await statuses("moves")).toEqual(["Running"]);
  await confirm(page);
  await shows(page, "Terminated");
});

test("a double click starts one change, which stays in view when its dialog is closed, and after a reload", async () => {
  await rig.api.run("order", {}, "twice");
  const page = await open("#instance?id=twice");
  const sent = [];
  page.on("request", (request) => request.headers()["idempotency-key"] && sent.push(request));
  await press(page, "Rewind or amend…");
  await planIsReady(page);
  await page.keyboard.type("again");
  const held = rig.proxy.hold({ writes: true, resource: /History/ });
  await page.locator("dialog button[type=submit]").dblclick();
  await held.reached();
  await page.keyboard.press("Escape");
  await tray(page).getByText("running").waitFor();
  await page.getByRole("link", { name: "Findings" }).click();
  await tray(page).getByText("Rewind twice").waitFor();
  held.release();
  await tray(page).getByText("succeeded").waitFor();
  await page.reload();
  await tray(page).getByText("succeeded").waitFor();
  await page.getByRole("button", { name: "Sweep now" }).dblclick();
  await tray(page).getByText("completed").waitFor();
  expect([sent.length, (await operationsOn("twice")).length]).toEqual([2, 1]);
});

test("a group is rewound from the overview, and that is undone", async () => {
  await forAll([1, 2, 3], (n) => rig.api.run("checkout", null, `group-${n}`));
  await rig.api.run("mend");
  const page = await open();
  await press(page, "Rewind the group: checkout, at price");
  await inspect(page, "bulk");
  expect(await confirm(page, "prices are back")).toContain("3 instances will be changed.");
  await page.getByText("checkout, at price", { exact: true }).waitFor({ state: "detached" });
  await tray(page).getByRole("link", { name: "Details" }).click();
  await waitFor(async () => (await statuses("group")).every((status) => status === "Completed"));
  await press(page, "Undo…");
  await page.getByText("0 instances will be changed. 3 will be skipped.").waitFor();
  expect(await page.locator("dialog button[type=submit]").isDisabled()).toBe(true);
});

test("a selection is rewound, and another is terminated where that applies", async () => {
  await forAll([1, 2], (n) => rig.api.run("order", {}, `some-failed-${n}`));
  await forAll([1, 2], (n) => rig.api.start("waits", null, `some-open-${n}`));
  await rig.drained();
  const page = await open("#instances?instanceIdPrefix=some-");
  await page.getByLabel("Select all that are listed").check();
  await page.getByLabel("Select some-failed-2").uncheck();
  await press(page, "Terminate…");
  expect(await confirm(page, "tidy")).toMatch(/some-failed-1\s+Failed\s+Leave as it is/);
  await press(page, "Rewind…");
  await page.getByLabel("Leave it suspended").check();
  await confirm(page, "later");
  await expect
    .poll(() => statuses("some-"), { timeout: 30_000 })
    .toEqual(["Suspended", "Failed", "Terminated", "Terminated"]);

  await tray(page).getByText("1 rewound").waitFor();
  await tray(page).getByRole("link", { name: "Details" }).click();
  await press(page, "Undo…");
  await confirm(page, "not yet");
  await page.getByRole("link", { name: "See its undo" }).waitFor();
  await rig.api.reaches("some-failed-1", "Failed");
});

test("a parked message is sent again", async () => {
  await rig.hub.storage.queue("respool-workitems").send("garbage");
  const page = await open("#parked");
  await page.getByLabel("Select all that are listed").check();
  await press(page, "Resend…");
  expect(await confirm(page)).toContain("respool-workitems");
  await tray(page).getByText("Sent again: 1 of 1.").waitFor();
});

test("a finding outlasts a narrower sweep, and is gone once it has been repaired, here or elsewhere", async () => {
  for (const id of ["stale-1", "stale-2"]) {
    await rig.api.run("packing", null, id);
    await ok(rig.api.post(`samples/stale-status/${id}`));
  }
  await rig.api.job("sweeps", { graceSeconds: 0 });
  await rig.api.job("sweeps", { kinds: ["queue-backlog"] });
  await rig.api.repair("stale-2", { graceSeconds: 0 });
  const page = await open("#findings");
  await page.getByText("has 1 open finding. 1 finding no longer holds.").waitFor();
  await press(page, "Repair stale-status of stale-1");
  expect(await confirm(page, "stale")).toContain("Writes the status again");
  await page.getByText("2 findings no longer hold.").waitFor();
  expect(await statuses("stale-")).toEqual(["Completed", "Completed"]);
});

test("a scan shows its progress without a reload, and a sweep says what it has not judged", async () => {
  await ok(rig.api.post("samples/stale-status/stale-1"));
  const held = rig.proxy.hold({ resource: /Instances/, path: /\(\)/ });
  const { id } = await ok(rig.api.post("sweeps", {}));
  await held.reached();
  const page = await open(`#scan?id=${id}`);
  await page.getByRole("progressbar").waitFor();
  await press(page, "Cancel the scan");
  await shows(page, "cancelled");
  held.release();
  await page.getByText(/ended as cancelled, so it did not look everywhere.* last 900 seconds/).waitFor();
  const filtered = await rig.api.job("sweeps", { filter: { instanceIdPrefix: "nobody" } });
  await page.goto(`${rig.host.url}/console#scan?id=${filtered.id}`);
  await page.getByText(/only at some instances/).waitFor();
});

test("a step that a new generation has replaced can be neither read nor amended, and a cancelled timer is not awaited", async () => {
  await rig.api.start("generations", null, "again");
  const [page, other] = [await open("#instance?id=again"), await open("#instance?id=again")];
  await page.getByText("abandoned").waitFor();
  expect(await textOf(page, "Waiting for")).not.toContain("timer");
  for (const each of [page, other]) await press(each, "Activity reserve");
  await press(page, "Supply its outcome…");
  await rig.api.raise("again", "go");
  await other.getByText("This step is no longer in the history.").waitFor();
  await page.getByLabel("Result, as JSON").fill("1");
  await page.getByLabel(/^Force/).check();
  await page.getByText("that row may now be another step").waitFor();
  expect(await page.locator("dialog button[type=submit]").isDisabled()).toBe(true);
});

test("a recursive purge names the descendants, and the Back button brings a list's place and selection back", async () => {
  await forAll([1, 2, 3, 4], (n) => rig.api.run("basket", {}, `back-${n}`));
  const page = await open("#instances?instanceIdPrefix=back-&order=id");
  await page.setViewportSize({ width: 1280, height: 400 });
  await page.getByLabel("Select back-4", { exact: true }).check();
  const link = page.getByRole("link", { name: "back-4", exact: true });
  await link.hover();
  const scrolled = await page.evaluate(() => scrollY);
  await link.click();
  await shows(page, "Failed");
  await page.goBack();
  await page.getByText("1 selected").waitFor();
  expect([scrolled > 0, await page.evaluate(() => scrollY)]).toEqual([true, scrolled]);
  await press(page, "Purge…");
  await page.getByLabel("Also every descendant").check();
  await page.getByText("with 1 descendant").waitFor();
  expect(await confirm(page)).toMatch(/back-4-order Failed/);
  await page.getByText("6 matches.").waitFor();
});
