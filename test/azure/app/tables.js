// Any process may serve a step or a request, and may then be recycled, so all state is in these tables.
import { setTimeout as sleep } from "node:timers/promises";
import { builtApp } from "../../../dist/lib/app/current.js";
import { planCopy } from "../../../dist/lib/scan/drivers/copy.js";
import { allRows, equals } from "../../../dist/lib/storage/rows.js";
import { forAll } from "../../../dist/lib/util/concurrency.js";
import { tables } from "./names.js";

/** An interrupted run never opens its gates. */
const longestWaitMs = 20 * 60_000;

const table = (name) => builtApp().hubs.own.storage.table(name);
const mark = (partitionKey, rowKey) =>
  table(tables.marks).write({ kind: "upsert", row: { partitionKey, rowKey, cells: {} } });

export const createTables = () => Promise.all(Object.values(tables).map((name) => table(name).create()));

export const openGate = (gate) => mark(`${gate} gate`, "open");

export async function countRuns(label) {
  return (await allRows(table(tables.marks), { where: [equals("PartitionKey", `${label} runs`)] })).length;
}

export const tableMarks = {
  /** A message may be delivered twice. Its runs share a key, and so count as one. */
  async addRun(label, { triggerMetadata }) {
    await mark(`${label} runs`, triggerMetadata.idempotencyKey);
    return countRuns(label);
  },
  async pass(gate) {
    const deadline = Date.now() + longestWaitMs;
    while (!(await table(tables.marks).get(`${gate} gate`, "open"))) {
      if (Date.now() > deadline) throw new Error(`Nobody opened the gate "${gate}".`);
      await sleep(500);
    }
  },
};

export const addRows = (rows) => forAll(planCopy(rows), (writes) => table(tables.rows).transact(writes));

export async function removeRows(prefix) {
  const where = [
    { column: "PartitionKey", is: "ge", value: prefix },
    { column: "PartitionKey", is: "lt", value: `${prefix}~` },
  ];
  for (const name of Object.values(tables)) {
    const rows = await allRows(table(name), { where, select: [] });
    const batches = planCopy(rows).map((writes) => writes.map(({ row }) => ({ kind: "delete", row })));
    await forAll(batches, (deletes) => table(name).transact(deletes));
  }
}
