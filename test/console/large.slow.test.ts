import { expect, test } from "vitest";
import { Progress } from "../../lib/history/progress.js";
import { project } from "../../lib/history/projection.js";
import { eventRow } from "../../lib/hub/tables/event-rows.js";
import { packCommits } from "../../lib/hub/tables/histories.js";
import { fill, indexes } from "../bench/large-hub.js";
import { activity, episode, executionId, result, started } from "../repair/diagnosis/histories.js";
import { Rig } from "../scenarios/rig.js";
import { size } from "../support/size.js";
import { inspect, press, useBrowser } from "./browser.js";

const rig = new Rig({ app: "test/console/app.js", azuriteFlags: indexes });
const open = useBrowser(() => rig.host);

test("a long history draws only the steps in view, and keeps its place when it refreshes", async () => {
  const count = size({ usual: 1500, full: 10_000 });
  const at = (n, event) => ({ ...event, timestamp: new Date(1.7e12 + 100 * n).toISOString() });
  const tasks = Array.from({ length: count }, (_, n) => n);
  const events = [
    ...episode(at(0, started("long")), ...tasks.map((n) => at(n, activity(n, `step${n}`, `[${n}]`)))),
    ...episode(...tasks.slice(0, -1).map((n) => at(n + 50, result(n)))),
    ...episode(at(count + 50, { type: "ExecutionSuspended" })),
  ];
  const state = { executionId, revision: 1, takeovers: 0 };
  const writes = events.map(
    (event, n) => ({ kind: "upsert", row: eventRow("long", executionId, n, event) }) as const,
  );
  let sentinel;
  for (const batch of packCommits(writes))
    sentinel = await rig.hub.histories.commit("long", batch, sentinel, state);
  await rig.hub.instances.put(project(Progress.of(events), state), undefined);

  const began = performance.now();
  const page = await open("#instance?id=long");
  await page.getByText(`${(count + 2).toLocaleString("en")} steps`).waitFor();
  await page.getByRole("button", { name: `Activity step${count - 1}` }).waitFor();
  const shown = performance.now();
  await page.locator(".steps").evaluate((list) => list.scrollTo(0, list.scrollHeight / 2));
  const middle = page.getByRole("button", { name: `Activity step${count / 2}`, exact: true });
  await middle.waitFor();
  console.log(
    `${count} steps: shown in ${Math.round(shown - began)} ms, scrolled in ${Math.round(performance.now() - shown)} ms.`,
  );
  expect(await page.locator("li.step").count()).toBeLessThan(50);
  await Promise.all([
    page.waitForResponse(/\/steps/),
    page.evaluate(() => dispatchEvent(new Event("visibilitychange"))),
  ]);
  expect(await middle.isVisible()).toBe(true);
  await inspect(page, "long-history");
  await page.getByLabel("Only failed, retried and open").check();
  await press(page, `Activity step${count - 1}`);
  await page
    .getByRole("region", { name: "Input" })
    .getByText(String(count - 1))
    .waitFor();
});

test("a hub of several stretches says how much of it has been read, until that is all of it", async () => {
  await fill(rig.hub, 10_500, () => undefined);
  await rig.api.run("packing", null, "zebra");
  const page = await open("#scans");
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(/summary.*continuationToken/, (route) => released.then(() => route.continue()));
  await page.getByRole("link", { name: "Instances" }).click();
  await page.getByText(/matches so far/).waitFor();
  expect(await page.locator(".coverage").innerText()).toMatch(
    /only part of the hub, up to about the id order-0/,
  );
  await inspect(page, "large-hub");
  release();
  await page.getByText("100 of 10,502 matches.").waitFor();
  expect(await page.locator("td a").first().innerText()).toBe("zebra");
});
