import { expect, test } from "vitest";
import { confirm, inspect, press, shows, textOf, useBrowser } from "../../console/browser.js";
import { useRig } from "../rig.js";
import { Stage } from "../stage.js";

const rig = useRig("javascript");
const open = useBrowser(() => rig.host);

test("the console leads from a group to a child's stack, and rewinds a family that the official runtime runs", async () => {
  const stage = new Stage(rig, "official");
  await stage.break("Ship");
  await stage.runTo("Failed", [
    { call: "A" },
    { child: "Child", id: "official-child", steps: { call: "Ship", retry: { attempts: 2 } } },
  ]);
  await stage.fix("Ship");
  const page = await open();
  await page.getByLabel("Task hub").selectOption("Orders");
  await page.getByText("Child, at Ship").waitFor();
  await page.getByRole("link", { name: "official", exact: true }).click();
  await page.getByRole("region", { name: "Failure" }).getByRole("link", { name: "official-child" }).click();
  await page.getByText("after 2 attempts").waitFor();
  await inspect(page, "attached");
  expect(await textOf(page, "Failure")).toMatch(/Ship is down[^]* at /);
  await press(page, "Rewind or amend…");
  expect(await confirm(page, "carrier is back")).toMatch(/official-child[^]*activity Ship[^]*official/);
  await shows(page, "Completed");
  expect(await stage.completed()).toEqual(["A", "Ship"]);
});
