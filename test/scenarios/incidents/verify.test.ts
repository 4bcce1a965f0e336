import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { forAll } from "../../../lib/util/concurrency.js";
import { ok } from "../../support/api.js";
import { projectFolder } from "../../support/host.js";
import { size } from "../../support/size.js";
import { Rig } from "../rig.js";

const rig = new Rig({ app: "test/scenarios/incidents/app.js", proxied: true });
const folder = mkdtempSync(join(tmpdir(), "respool-verify-"));
const open = size({ usual: 20, full: 200 });
const past = ["past-1", "past-2", "past-3"];
afterAll(() => rmSync(folder, { recursive: true }));

/** As a pipeline runs it: in its own process, and in a folder that has no packages. */
function verify(
  files: Record<string, string>,
  ...flags: string[]
): Promise<{ code: number; out: string; err: string }> {
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const app = Object.keys(files).filter((name) => !name.startsWith("_"));
  const args = [
    join(projectFolder, "dist/lib/cli/main.js"),
    "verify",
    "--app",
    ...app,
    "--url",
    rig.host.url,
    ...flags,
  ];
  return new Promise((resolve) =>
    execFile(process.execPath, args, { cwd: folder }, (error, out, err) =>
      resolve({ code: Number(error?.code ?? 0), out, err }),
    ),
  );
}

const order = (first: string, second: string) => `
  df.app.activity("charge", { handler: () => process.exit(9) });
  df.app.orchestration("order", function* ({ df }) {
    const { waits } = df.getInput();
    if (waits === "first") yield df.waitForExternalEvent("go");
    yield df.callActivity("${first}");
    if (waits === "between") yield df.waitForExternalEvent("go");
    yield df.callActivity("${second}");
  });`;

describe.concurrent("verify", () => {
  beforeAll(async () => {
    await forAll(Array(open - 3).keys(), (n) => rig.api.start("order", { waits: "first" }, `before-${n}`), 8);
    await forAll(past, (id) => rig.api.start("order", { waits: "between", value: "x".repeat(40_000) }, id));
    await rig.api.run("order", {}, "done");
    await rig.drained();
    rig.proxy.reset();
  });
  afterAll(() =>
    expect(rig.proxy.count({ resource: /History|Instances|largemessages/, writes: true })).toBe(0),
  );

  test("risky deploy: TypeScript that swaps two steps breaks just the instances that are past them", async () => {
    const { code, out } = await verify(
      {
        "_steps.ts": `export enum Step { First = "ship" }`,
        "swapped.ts": `import * as df from "durable-functions"; import type { OrchestrationContext } from "durable-functions";
          import { Step } from "./_steps.js"; const first: string = Step.First; console.log("noise"); setInterval(() => {}, 1000);
          ${order("ship", "charge").replace('"ship"', "first")}`,
      },
      "--json",
    );
    const { checked, failing, verdicts } = JSON.parse(out);
    expect([code, checked, failing]).toEqual([2, open, 3]);
    expect(verdicts).toMatchObject(
      past.map((instanceId) => ({
        instanceId,
        outcome: "mismatch",
        row: 2,
        message: expect.stringMatching(/records the activity "charge" .* asks for the activity "ship"/),
      })),
    );
  });

  test.for([
    [
      "same.mjs",
      `import * as df from "respool"; import "respool/functions"; import { app } from "@azure/functions"; app.http("x", { handler() {} });`,
    ],
    ["official.mjs", `import df from "durable-functions";`],
    [
      "official.cjs",
      `const df = require("durable-functions"); require("@azure/functions").app.timer("t", { schedule: "0 * * * * *", handler() {} });`,
    ],
    [
      "same.ts",
      `import * as df from "respool"; import "respool/functions"; import { app } from "@azure/functions"; app.http("x", { handler() {} });`,
    ],
  ])("code that fits passes, as %s", async ([name, head]) => {
    const { code, out, err } = await verify({ [name]: head + order("charge", "ship") });
    expect([code, out], err).toEqual([
      0,
      expect.stringMatching(`^Checked ${open} instances, at \\d+ a second.\nWould fail: 0.\n$`),
    ]);
  });

  test("an orchestrator that is gone, or that throws, would fail too; several files load together", async () => {
    const head = `import * as df from "respool";`;
    const other = `${head} df.app.orchestration("other", function* () {});`;
    const throws = `${head} df.app.orchestration("order", function* () { throw new RangeError("No config."); });`;
    expect((await verify({ "other.mjs": other }, "--prefix", "before-0")).out).toMatch(
      /before-0 +order +no-orchestrator/,
    );
    expect((await verify({ "also.mjs": other, "throws.mjs": throws }, "--prefix", "before-0")).out).toMatch(
      /before-0 +order +throws .*RangeError: No config/,
    );
  });

  test.for([
    ["broken.ts", "const a: = 1", /^error: Could not load the app: .*broken\.ts/],
    ["empty.mjs", "", /^error: The app registers no orchestrator/],
    ["exits.mjs", "process.exit(0)", /^error: Could not load the app: It ended the process/],
  ] as const)("%s does not pass", async ([name, text, error]) => {
    expect(await verify({ [name]: text })).toMatchObject({ code: 1, err: expect.stringMatching(error) });
  });

  test("over HTTP, the app checks its own code", async () => {
    const { verdicts } = await ok(rig.api.get("verdicts", { top: 1000 }));
    expect(verdicts.map(({ outcome }) => outcome)).toEqual(Array(open).fill("fits"));
  });
});
