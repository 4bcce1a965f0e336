// Drivers that a test steers through files in the folder `parameters.folder`.
import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as df from "respool";
import "respool/functions";

df.app.scanDriver("steered", {
  segment(rows, step) {
    for (const { rowKey } of rows) step.defer(rowKey, { delaySeconds: step.parameters.delaySeconds });
  },
  async followUp(key, step) {
    const file = (name) => join(step.parameters.folder, name);
    appendFileSync(file("calls"), `${key}\n`);
    while (existsSync(file(`hold-${key}`))) await sleep(50);
    if (existsSync(file(`break-${key}`))) throw new Error(`${key} is broken`);
    step.emit(key);
  },
});

df.app.scanDriver("keys", {
  segment(rows, step) {
    for (const { partitionKey, rowKey } of rows) step.emit([partitionKey, rowKey]);
  },
});

df.app.scanDriver("columns", {
  segment(rows, step) {
    for (const row of rows) step.emit(row);
  },
});
