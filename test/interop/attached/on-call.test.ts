// A failed order and a connection string, with nothing deployed: each way to the repair, on the official runtime.
import { afterAll, beforeAll, expect, test } from "vitest";
import { respool } from "../../cli/run.js";
import { confirm, pressByKeyboard, shows, useBrowser } from "../../console/browser.js";
import { runbooks } from "../../runbooks/runbooks.js";
import { startAzurite } from "../../support/azurite.js";
import { startHost } from "../../support/host.js";
import { startPeer } from "../peer/peer.js";

let storage, peer, host, env;
const open = useBrowser(() => host);

beforeAll(async () => {
  storage = await startAzurite();
  const { connectionString } = storage;
  peer = await startPeer("extension", { connectionString, hub: "Orders" });
  host = await startHost({
    args: ["--attach", "Orders", "--writable"],
    env: { RESPOOL_CONNECTION: connectionString },
  });
  env = { RESPOOL_URL: host.url, RESPOOL_TASK_HUB: "Orders" };
});

afterAll(async () => {
  await Promise.all([peer?.kill(), host?.stop()]);
  await storage?.stop();
});

async function repairs(id: string, repair: () => Promise<void>) {
  await peer.rule(id, "Ship", { fail: `no courier for ${id}` });
  await peer.start("Order", { steps: [{ call: "A" }, { call: "Ship", retry: { attempts: 2 } }] }, { id });
  expect((await peer.waitForEnd(id)).runtimeStatus).toBe("Failed");
  await peer.rule(id, "Ship", {});
  await repair();
  expect(await peer.waitForEnd(id)).toMatchObject({ runtimeStatus: "Completed", output: ["A", "Ship"] });
  expect((await peer.calls(id)).map(({ name }) => name)).toEqual(["A", "Ship", "Ship", "Ship"]);
}

test.concurrent("by the command line", () =>
  repairs("by-command", async () => {
    expect((await respool("list --status failed", { env })).out).toContain("by-command");
    const ran = await respool("rewind by-command --reason back --watch", { env, answer: "y" });
    expect(ran, ran.err).toMatchObject({ code: 0 });
  }),
);

test("by the console", () =>
  repairs("by-console", async () => {
    const page = await open();
    await page.getByLabel("Task hub").selectOption("Orders");
    await pressByKeyboard(page, "link", "Instances");
    await pressByKeyboard(page, "link", "by-console");
    await pressByKeyboard(page, "button", "Rewind or amend…");
    await confirm(page, "back");
    await shows(page, "Completed");
  }));

test.concurrent.for(Object.entries(runbooks))("by the %s runbook", ([kind, runbook]) =>
  repairs(`by-${kind}`, async () => {
    const ran = await runbook.rewindFailed(env, `no courier for by-${kind}`);
    expect(ran, ran.said).toMatchObject({ code: 0, results: [{ outcome: "rewound" }] });
  }),
);
