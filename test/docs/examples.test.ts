import { execFile } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Api } from "../support/api.js";
import { projectFolder, startHost } from "../support/host.js";

// A later page uses the order that the README has rewound.
const pages = ["README.md", "docs/stuck-instances.md", "docs/scans.md", "docs/api.md"];
const question = /\[y\/N\] y$/;
let host;

// As `npm start` runs it: the samples, on the embedded Azurite.
beforeAll(async () => {
  host = await startHost({ app: "dist/functions/samples/index.js" });
});
afterAll(() => host?.stop());

/** Each `$` command of a page's console blocks, with the lines shown below it. */
function examplesOf(page) {
  const text = readFileSync(join(projectFolder, page), "utf8");
  return Array.from(text.matchAll(/^```console\n(.*?)^```/gms), ([, block]) => block)
    .flatMap((block) => block.split(/^\$ /m).slice(1))
    .map((example) => example.trimEnd().split("\n"));
}

/** An example may show a failure, so the exit code is not looked at. */
function outputOf(host, command): Promise<string> {
  const script = command
    .replace("npx respool", '"$NODE" dist/lib/cli/main.js')
    .replace("http://127.0.0.1:7071/api", host.url);
  const env = { PATH: process.env.PATH, NODE: process.execPath, RESPOOL_URL: host.url };
  return new Promise((resolve) => {
    execFile("sh", ["-c", `${script} 2>&1`], { cwd: projectFolder, env }, (_, stdout) => resolve(stdout));
  });
}

/** Without what differs from run to run, which includes the width of a column. */
const masked = (text) =>
  text
    .replaceAll(/[0-9a-f]{32}|\[[0-9a-f]{8}\]/g, "ID")
    .replaceAll(/\d{4}-\d\d-\d\dT[\d:]{8}Z|\b[\d.]+ (ms|s|a second)\b/g, "TIME")
    .replaceAll(/ +/g, " ");

async function runExamples(host, pages) {
  for (const page of pages) {
    const examples = examplesOf(page);
    expect(examples, page).not.toEqual([]);
    for (const [command, ...shown] of examples) {
      // Only a terminal is asked, so --yes stands in for the answer.
      const asks = shown.some((line) => question.test(line));
      const output = masked(await outputOf(host, asks ? `${command} --yes` : command));
      for (const line of shown.filter((line) => !question.test(line))) {
        expect(output.split("\n"), `${page}: ${command}\n${output}`).toContain(masked(line));
      }
    }
  }
}

test("the manual's examples run as written, and print the lines that they show", () =>
  runExamples(host, pages));

test("so does the incident, from an empty hub", async ({ onTestFinished }) => {
  const empty = await startHost({ app: "dist/functions/samples/index.js" });
  onTestFinished(async () => {
    rmSync(join(projectFolder, "order-4.respool.json"), { force: true });
    await empty.stop();
  });
  await runExamples(empty, ["docs/incident.md"]);
  for (const id of ["order-1", "order-2", "order-4"])
    expect((await new Api(empty).ended(id)).runtimeStatus).toBe("Completed");
});

test("the approval sample waits for its event", async () => {
  const api = new Api(host);
  const id = await api.start("approval");
  await api.raise(id, "approved", { by: "finance" });
  expect(await api.ended(id)).toMatchObject({ output: { by: "finance" }, customStatus: "approved" });
});
