import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const paths = [
  "test/azure/app",
  "test/scenarios/marks.js",
  ...["engine", "rewind", "stuck"].map((name) => `test/scenarios/${name}/app.js`),
];

/** Turns the packaged app in `folder` into the one that `npm run test:azure` needs. */
export function addScenarios(folder) {
  for (const path of paths) {
    cpSync(new URL(`../${path}`, import.meta.url), join(folder, path), { recursive: true });
  }
  const file = join(folder, "package.json");
  const manifest = { ...JSON.parse(readFileSync(file, "utf8")), main: "test/azure/app/index.js" };
  writeFileSync(file, JSON.stringify(manifest, undefined, 2));
}
