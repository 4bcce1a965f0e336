// What the steps and a test tell each other: how often a step has run, and which gates are open.
import { appendFileSync, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const folder = process.env.SCENARIO_FOLDER;
const inFolder = (name) => join(folder, encodeURIComponent(name));

export const gateFileExists = (gate) => folder !== undefined && existsSync(inFolder(`gate ${gate}`));

/** In files, where every local process and the test can see them. A deployed app has no such folder. */
export let marks = {
  /** Notes a run, and gives its number. */
  async addRun(label) {
    appendFileSync(inFolder(`runs ${label}`), ".");
    return statSync(inFolder(`runs ${label}`)).size;
  },
  async pass(gate) {
    while (!gateFileExists(gate)) await sleep(50);
  },
};

export function keepMarksIn(store) {
  marks = store;
}
