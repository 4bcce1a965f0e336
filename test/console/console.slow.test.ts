import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { Api, ok } from "../support/api.js";
import { startHost } from "../support/host.js";
import { launchBrowser, photograph, pressByKeyboard, visit, type Visit } from "./browser.js";

const key = "s3cret-key";
let host, api, browser;
let seen: Visit | undefined;

beforeAll(async () => {
  [host, browser] = await Promise.all([startHost({ app: "test/console/app.js", key }), launchBrowser()]);
  api = new Api(host);
  await Promise.all([
    api.run("order", { item: "kettle" }, "order-1041"),
    api.run("basket", { item: "lamp" }, "basket-7"),
  ]);
  await ok(api.post("samples/carrier/up"));
  await api.run("order", { item: "radio" }, "order-1042");
});

afterEach(async () => {
  if (!seen) return;
  expect(seen.faults).toEqual([]);
  expect(seen.addresses.filter((address) => !address.startsWith(host.url) || address.includes(key))).toEqual(
    [],
  );
  await seen.page.close();
  seen = undefined;
});

afterAll(async () => {
  await browser?.close();
  await host?.stop();
});

async function signIn(place = "", secret = key) {
  seen = await visit(browser, `${host.url}/console${place}`);
  await seen.page.getByLabel("Function key").waitFor();
  await seen.page.keyboard.type(`${secret}\n`);
  return seen.page;
}

const shows = (page, status) => page.getByRole("status").filter({ hasText: status }).waitFor();

async function confirm(page, reason) {
  await page.getByRole("dialog").locator("button[type=submit]:enabled").waitFor();
  await page.keyboard.type(`${reason}\n`);
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

test("the page opens without a key, holds no data, and says when a key is wrong", async () => {
  const reply = await host.get("console", { "x-functions-key": undefined });
  expect([reply.status, reply.text.includes("order-1041")]).toEqual([200, false]);
  const page = await signIn("", "wrong");
  expect(await page.getByRole("alert").innerText()).toBe("The app refused that key.");
});

test("a key in the address is used, and taken out of it", async () => {
  const { page, faults } = await visit(browser, `${host.url}/console?code=${key}#instance?id=order-1042`);
  await shows(page, "Completed");
  expect([page.url(), faults]).toEqual([`${host.url}/console#instance?id=order-1042`, []]);
  await page.close();
});

test.each([
  [{ status: 200, json: [] }, "A function of the app's own answered, and not Respool."],
  [{ status: 200, body: "<p>Sign in</p>" }, "A function of the app's own answered, and not Respool."],
  [{ status: 401 }, "The app refused the key for this call."],
  [{ status: 502 }, "The app answered with status 502."],
  [
    { status: 409, json: { error: { code: "c", message: "It is so.", remedy: "Do this." } } },
    "It is so. Do this.",
  ],
])("the response %j is explained", async (response, message) => {
  const page = await signIn("#scans");
  await page.route(/\/api\/instances\?/, (route) => route.fulfill(response));
  await page.getByRole("link", { name: "Instances" }).click();
  expect(await page.getByRole("alert").innerText()).toContain(message);
});

test("the console opens though a hub cannot be reached", async () => {
  const error = { code: "storage-unavailable", message: "Storage gave no answer.", remedy: "Wait." };
  const json = { healthy: false, hubs: [{ taskHub: "Down", kind: "own", error }], error };
  const page = await signIn();
  await page.getByLabel("Task hub").waitFor();
  await page.route(/\/api\/health/, (route) => route.fulfill({ status: 503, json }));
  await page.reload();
  expect(await page.locator(".problem").first().innerText()).toBe(error.message);
});

test("values show digit for digit, on one line and unfolded", async () => {
  const short = '{"id":9007199254740993,"price":1.10}';
  const long = `{"2":1.0,"1":1e400,"pad":"${"x".repeat(200)}","id":9007199254740995}`;
  await ok(host.request("POST", "orchestrators/waits/digits", { body: short }));
  await api.reaches("digits", "Running");
  await ok(host.request("POST", "instances/digits/raiseEvent/go", { body: long }));
  await api.ended("digits");
  const page = await signIn("#instance?id=digits");
  await page.locator("td summary").first().click();
  expect(await page.locator("dd code").first().innerText()).toBe(short);
  expect(await page.locator("td code").first().innerText()).toBe(short);
  expect(await page.locator("td pre").first().innerText()).toBe(
    `{\n  "2": 1.0,\n  "1": 1e400,\n  "pad": "${"x".repeat(200)}",\n  "id": 9007199254740995\n}`,
  );
});

test("a sweep without findings says what it has not judged", async () => {
  const { id } = await api.job("sweeps", { filter: { instanceIdPrefix: "nobody" } });
  const page = await signIn(`#scan?id=${id}`);
  await page.getByText("It has no findings.").waitFor();
  expect(await page.getByRole("main").innerText()).toMatch(/only at some instances.* last 900 seconds/);
});

test("a failed order is found, previewed, rewound and undone by keyboard alone", async () => {
  const page = await signIn();
  await page.getByRole("link", { name: "order-1042" }).waitFor();
  await photograph(page, "instances");
  await page.keyboard.press("Tab");
  await page.keyboard.type("F");
  await pressByKeyboard(page, "button", "Search");
  await page.getByRole("link", { name: "order-1042" }).waitFor({ state: "detached" });
  await pressByKeyboard(page, "link", "order-1041");
  await shows(page, "Failed");
  await photograph(page, "timeline");

  const { index } = (await api.history("order-1041")).events.find(({ type }) => type === "TaskFailed");
  await pressByKeyboard(page, "button", `Rewind to here: row ${index} of order-1041`);
  expect(await page.getByRole("region", { name: "Runs again" }).innerText()).toContain("activity ship");
  expect(await page.getByRole("region", { name: "Discarded" }).innerText()).toContain("Activity failed ship");
  expect((await api.status("order-1041")).runtimeStatus).toBe("Failed");
  await photograph(page, "console");
  await confirm(page, "carrier is back");
  await shows(page, "Completed");

  await pressByKeyboard(page, "link", "Its operations");
  await page.getByText("carrier is back").waitFor();
  await photograph(page, "operations");
  await pressByKeyboard(page, "button", "Undo the rewind of order-1041");
  await page.getByText("has since recorded").waitFor();
  await page.keyboard.type("a mistake");
  await page.keyboard.press("Shift+Tab");
  await page.getByRole("checkbox", { name: /^Force/ }).press("Space");
  await page.getByText("has since recorded").waitFor({ state: "detached" });
  await pressByKeyboard(page, "button", "Undo");
  await shows(page, "Failed");
});

test("a timeline unfolds its child, and a rewind there plans for the family", async () => {
  const page = await signIn("#instance?id=basket-7");
  await page.getByText("Timeline of basket-7-order").press("Enter");
  await page
    .getByRole("button", { name: /of basket-7-order$/ })
    .last()
    .waitFor();
  await photograph(page, "family");
  await page
    .getByRole("button", { name: /of basket-7-order$/ })
    .nth(4)
    .click();
  await page
    .getByRole("dialog")
    .getByRole("heading", { name: /^basket-7 / })
    .waitFor();
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect((await api.status("basket-7")).runtimeStatus).toBe("Failed");
});

test("a sweep's finding stays in view after a narrower sweep, and is repaired from there", async () => {
  await ok(api.post("samples/stale-status/order-1042"));
  await api.job("sweeps", { graceSeconds: 0 });
  await api.job("sweeps", { kinds: ["queue-backlog"] });
  const page = await signIn("#findings");
  await page.getByText("stale-status", { exact: true }).waitFor();
  await photograph(page, "findings");
  await pressByKeyboard(page, "button", "Repair stale-status of order-1042");
  await confirm(page, "stale");
  await shows(page, "Completed");
  expect((await api.status("order-1042")).runtimeStatus).toBe("Completed");
});

test("a scan shows its progress without a reload", async () => {
  await ok(api.post("samples/customers"));
  const scan = await ok(api.post("scans", { table: "SampleCustomers", driver: "patient" }));
  const page = await signIn("#scans");
  await page.getByRole("progressbar").waitFor();
  await photograph(page, "scans");
  await page.getByRole("link", { name: "patient" }).click();
  await shows(page, "running");
  await api.start("release");
  await shows(page, "completed");
  expect(await page.getByRole("main").innerText()).toMatch(new RegExp(`${scan.id}[^]*2,500 rows`));
});

test("users' text stays text in every view", async () => {
  const text = `<img src=x onerror="document.title='hit'"><b id=planted>&amp;`;
  await api.run("hostile", text, text);
  await api.rewind(text, { reason: text });
  await api.ended(text);
  const page = await signIn();
  const isText = async () => {
    await page.getByRole("main").getByText(text).first().waitFor();
    expect([await page.locator("img, #planted").count(), await page.title()]).toEqual([0, "Respool"]);
  };
  await isText();
  await page.getByRole("link", { name: text }).click();
  await page.getByRole("button", { name: "Rewind to the failure" }).click();
  await page.getByRole("region", { name: "Runs again" }).waitFor();
  await isText();
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: "Its operations" }).click();
  await page.getByRole("link", { name: "rewind", exact: true }).click();
  await page.getByRole("region", { name: "Runs again" }).waitFor();
  await isText();
});
