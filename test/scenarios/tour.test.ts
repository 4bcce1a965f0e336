import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Api } from "../support/api.js";
import { projectFolder, startHost } from "../support/host.js";

const readme = readFileSync(join(projectFolder, "README.md"), "utf8");
const tour = /^## A tour$(.*?)^## /ms.exec(readme)![1];
let host;

// As `npm start` runs it: the samples, on the embedded Azurite.
beforeAll(async () => {
  host = await startHost({ app: "dist/functions/samples/index.js" });
});
afterAll(() => host?.stop());

test("the README's tour runs as written, and each answer holds what its #> lines show", async () => {
  const script = Array.from(tour.matchAll(/^```sh\n(.*?)^```/gms), ([, block]) => block).join("");
  const steps = script
    .replaceAll("http://127.0.0.1:7071/api", host.url)
    .split(/\n(?!#>)/)
    .filter(Boolean);
  const { stdout } = await promisify(execFile)("sh", ["-ec", steps.join("\necho '<next>'\n")], {
    env: { PATH: process.env.PATH },
  });
  const answers = stdout.split("<next>\n");
  const shown = steps.map((step) => Array.from(step.matchAll(/^#> (.*)/gm), ([, part]) => part));
  expect(shown.flat().length).toBeGreaterThanOrEqual(10);
  for (const [index, step] of steps.entries()) {
    expect(answers[index], step).not.toContain('{"error"');
    for (const part of shown[index]) expect(answers[index], step).toContain(part);
  }
});

test("the approval sample waits for its event", async () => {
  const api = new Api(host);
  const id = await api.start("approval");
  await api.raise(id, "approved", { by: "finance" });
  expect(await api.ended(id)).toMatchObject({ output: { by: "finance" }, customStatus: "approved" });
});
