import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Azurite, launchAzurite } from "../../lib/local/azurite/azurite-process.js";
import { connectStorage } from "../../lib/storage/connect.js";
import type { RowKeys } from "../../lib/storage/ports.js";
import { fillTable } from "../scan/fill.js";
import { inKeyOrder } from "../scan/ranges/key-shapes.js";

/**
 * An Azurite that holds these tables. Its inserts slow down as a table grows, so that 100,000 rows would
 * take many minutes: one row of each table is written, and then multiplied in Azurite's own file.
 */
export async function azuriteWith(tables: Record<string, RowKeys[]>): Promise<Azurite> {
  const folder = mkdtempSync(join(tmpdir(), "respool-bench-"));
  const launch = (lock: string) => launchAzurite({ folder, lock: join(folder, lock) });
  const first = await launch("first");
  const storage = connectStorage("Storage", { Storage: first.connectionString });
  for (const name in tables) await fillTable(storage.table(name), [{ partitionKey: "p", rowKey: "r" }]);
  await first.stop();

  const file = join(folder, "__azurite_db_table__.json");
  const database = JSON.parse(readFileSync(file, "utf8"));
  for (const [name, rows] of Object.entries(tables)) {
    const collection = database.collections.find((each: { name: string }) => each.name.endsWith(`$${name}`));
    const [model] = collection.data;
    collection.data = rows.toSorted(inKeyOrder).map(({ partitionKey: PartitionKey, rowKey: RowKey }, n) => {
      const properties = { ...model.properties, PartitionKey, RowKey };
      return { ...model, PartitionKey, RowKey, properties, $loki: n + 1 };
    });
    Object.assign(collection, { maxId: rows.length, idIndex: null, binaryIndices: {} });
  }
  writeFileSync(file, JSON.stringify(database));

  const azurite = await launch("second");
  return { ...azurite, stop: () => azurite.stop().then(() => rmSync(folder, { recursive: true })) };
}
