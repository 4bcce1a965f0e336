// What each view shows, wide and narrow, in light and dark.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { forAll } from "../../lib/util/concurrency.js";
import { ok } from "../support/api.js";
import { waitFor } from "../support/wait.js";
import { Rig } from "../scenarios/rig.js";
import { confirm, inspect, planIsReady, press, shows, textOf, useBrowser } from "./browser.js";

const rig = new Rig({ app: "test/console/app.js" });
const open = useBrowser(() => rig.host);
const long = `tenant-contoso-europe-west-${"0123456789abcdef".repeat(4)}`;

test("an empty hub", async () => {
  const page = await open();
  await page.getByText("No instance has the status Failed.").waitFor();
  await inspect(page, "empty-overview");
  expect(await textOf(page, "Open findings")).toContain("No recent sweep");
  for (const [section, text] of [
    ["Instances", "0 matches."],
    ["Entities", "There are no such entities."],
    ["Operations", "The journal has no"],
    ["Scans", "This hub has no such scans."],
    ["Parked", "No message is parked."],
  ]) {
    await page.getByRole("navigation").getByRole("link", { name: section }).click();
    await page.getByText(text).waitFor();
  }
});

test("the overview leads to the instances behind each figure", async () => {
  const { api } = rig;
  await forAll([1041, 1042, 1043, 1044], (n) => api.run("order", { item: "kettle" }, `order-${n}`));
  await forAll(["checkout-7", long], (id) => api.run("checkout", { customer: "c-19", items: [3, 1, 4] }, id));
  await api.run("basket", { item: "lamp" }, "basket-7");
  await api.start("approval", null, "approval-3");
  await api.run("packing", null, "stale");
  await ok(api.post("samples/stale-status/stale"));
  await rig.hub.storage.queue("respool-workitems").send("garbage");
  await waitFor(async () => (await ok(api.get("poison"))).messages.length > 0);
  await api.job("sweeps", { graceSeconds: 0 });

  const page = await open();
  await page.getByText("order, at ship").waitFor();
  await inspect(page, "overview");
  expect(await textOf(page, "Failures by cause")).toMatch(
    /6\s+order, at ship[^]*2\s+checkout, at price\s+RangeError: The price list has no entry for \*\./,
  );
  expect(await textOf(page, "Open findings")).toMatch(/stale-status certain stale/);
  expect(await textOf(page, "Parked messages")).toContain("1 message could not be handled");
  for (const [link, matches] of [
    [page.getByRole("link", { name: "8 Failed" }), /^8 matches/],
    [page.getByRole("link", { name: "2", exact: true }), /^2 matches/],
    [page.getByRole("link", { name: /failures? from/ }).first(), /^[1-8] match/],
  ] as const) {
    await link.click();
    await page.getByText(matches).waitFor();
    await page.goBack();
  }
});

test("the list is newest first, and filters as the command line does", async () => {
  const page = await open("#instances");
  const ids = () => page.locator("td a").allInnerTexts();
  await page.getByText("This covers the whole hub").waitFor();
  expect((await ids()).slice(0, 3)).toEqual(["stale", "approval-3", "basket-7-order"]);
  await page.getByLabel("Select order-1041").check();
  await inspect(page, "instances");
  await page.getByLabel("Error contains").fill("PRICE LIST");
  await page.getByText("Times, group and ids").click();
  await page.getByLabel("Ended from").fill("2h");
  await page.getByLabel("Ended from").press("Enter");
  await page.getByText("2 matches.").waitFor();
  await page.getByLabel("Order", { exact: true }).selectOption("By id");
  await expect.poll(ids).toEqual(["checkout-7", long]);
  await page.getByLabel("Created from").fill("01/02/2026");
  await press(page, "Search");
  expect(await page.getByRole("alert").innerText()).toContain("createdTimeFrom");
});

test("an instance shows its failure at once, its steps on a time axis, and what a rewind discarded", async () => {
  const page = await open("#instance?id=checkout-7");
  await page.getByText("Caused by Error").waitFor();
  expect(await textOf(page, "Failure")).toMatch(
    /^RangeError: The price list[^]*activity price, after 2 attempts[^]*at .*app\.js[^]*ECONNREFUSED/,
  );
  await inspect(page, "failed");
  const bars = await page
    .locator("li.step")
    .filter({ hasText: "reserve" })
    .locator(".bar")
    .evaluateAll((all) => all.map((bar) => bar.getBoundingClientRect().left));
  expect([bars.length, Math.max(...bars) - Math.min(...bars) < 20]).toEqual([3, true]);
  await press(page, "Activity price");
  await page.getByRole("region", { name: "Error" }).getByText("Caused by").waitFor();
  await inspect(page, "step");
  await press(page, "Supply its outcome…");
  await page.getByLabel("Result, as JSON").fill("12.50");
  await planIsReady(page);
  await inspect(page, "rewind");
  expect(await confirm(page, "Priced by hand")).toMatch(
    /price gets the supplied result[^]*activity reserve \(a new call\)/,
  );
  await shows(page, "Completed");
  await page.getByText("result supplied by an operator").waitFor();
  expect(await textOf(page, "Steps")).toMatch(/discarded · failed · 2 attempts .* RangeError/);
  await inspect(page, "rewound");
  await page.getByRole("link", { name: "checkout-7-packing" }).click();
  await page.getByRole("region", { name: "Facts" }).getByRole("link", { name: "checkout-7" }).waitFor();
  await page.goto(`${rig.host.url}/console#instance?id=${long}`);
  await page.getByText("Caused by Error").waitFor();
  await inspect(page, "long-id");
});

test("an entity shows its state, who holds its lock and who waits", async () => {
  await rig.api.start("transfer", "alice", "transfer-1");
  await waitFor(async () => (await rig.api.get("entities/account/alice")).status === 200);
  await rig.api.start("transfer", "alice", "transfer-2");
  await waitFor(async () => (await ok(rig.api.get("entities")))[0].queueSize === 1);
  const page = await open("#entities");
  await page.getByRole("link", { name: "transfer-1" }).waitFor();
  await inspect(page, "entities");
  await page.getByRole("link", { name: "@account@alice" }).click();
  await page.getByRole("link", { name: "transfer-2" }).waitFor();
  expect(await page.getByRole("main").innerText()).toMatch(
    /"balance":5[^]*Locked by\s+transfer-1 Running[^]*from transfer-2/,
  );
  await inspect(page, "entity");
  await page.getByRole("link", { name: "transfer-2" }).click();
  await page.getByRole("region", { name: "Waiting for" }).getByRole("link", { name: "transfer-1" }).waitFor();
  await inspect(page, "waiting");
});

test("the addresses of earlier releases still open their views", async () => {
  const [operation] = (await ok(rig.api.get("operations"))).operations;
  const sweep = (await ok(rig.api.get("scans"))).scans.find(({ driver }) => driver === "sweep");
  const page = await open(
    "#instances?taskHub=respool&runtimeStatus=Failed&instanceIdPrefix=order&name=&createdTimeFrom=",
  );
  await page.getByText("4 matches.").waitFor();
  for (const [place, text] of [
    ["findings?", "stale-status"],
    ["operations?instanceId=checkout-7", "Priced by hand"],
    [`operation?id=${operation.id}`, "price gets the supplied result"],
    ["scans?", "sweep"],
    [`scan?id=${sweep.id}`, "stale-status"],
    ["parked", "respool-workitems"],
  ]) {
    await page.goto(`${rig.host.url}/console#${place}`);
    await page.getByRole("main").getByText(text).first().waitFor();
    await inspect(page, place.replace(/\?.*/, ""));
  }
});

test("a value shows digit for digit, can be copied and saved, and stays open while the view refreshes", async () => {
  const body = `{"2":1.0,"1":1e400,"pad":"${"x".repeat(200)}","id":9007199254740995}`;
  await ok(rig.host.request("POST", "orchestrators/waits/digits", { body }));
  const page = await open("#instance?id=digits");
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await press(page, "Open input");
  await press(page, "Copy input");
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(body);
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Save input")]);
  expect(readFileSync(await download.path(), "utf8")).toBe(body);
  await rig.api.raise("digits", "go");
  await shows(page, "Completed");
  expect(await page.getByRole("group", { name: "input" }).innerText()).toBe(
    `{\n  "2": 1.0,\n  "1": 1e400,\n  "pad": "${"x".repeat(200)}",\n  "id": 9007199254740995\n}`,
  );
  expect(await page.evaluate(() => document.activeElement?.ariaLabel)).toBe("Save input");
});

test("users' text stays text in every view", async () => {
  const text = `<img src=x onerror="document.title='hit'"><b id=planted>&amp;`;
  await rig.api.run("hostile", text, text);
  await rig.api.rewind(text, { reason: text });
  await rig.api.ended(text);
  const page = await open();
  const isText = async () => {
    await page.getByRole("main").getByText(text).last().waitFor();
    expect(await page.locator("img, #planted").count()).toBe(0);
  };
  await isText();
  await page.getByRole("link", { name: text }).click();
  await press(page, "Rewind or amend…");
  await planIsReady(page);
  await isText();
  await page.keyboard.press("Escape");
  for (const name of ["rewind", "Instances"]) {
    await page.getByRole("link", { name, exact: true }).click();
    await isText();
  }
});
