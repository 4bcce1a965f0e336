import { beforeAll, expect, test } from "vitest";
import { awkwardCharacters, inKeyOrder } from "../scan/ranges/key-shapes.js";
import { tables } from "./app/names.js";
import type { DeployedScene } from "./deployed-scene.js";

export function scanTests(scene: DeployedScene) {
  const { api, own } = scene;
  const big = "9223372036854775807";
  const typed = { Big: { type: "Int64", value: big }, Text: "é😀" };
  // More than a page, so that the scan splits its range. Azure and Azurite need not agree on how these keys sort.
  const awkward = ["", "'", "a", "😀", "\uffff"].flatMap((partitionKey) =>
    awkwardCharacters.flatMap((a) =>
      awkwardCharacters.slice(-9).map((b) => ({ partitionKey, rowKey: a + b, cells: {} })),
    ),
  );

  beforeAll(async () => {
    await scene.act("add-rows", own("keys-"), { rows: awkward });
    const rows = [false, true].map((Late) => ({
      partitionKey: "",
      rowKey: `${Late}`,
      cells: { ...typed, Late },
    }));
    await scene.act("add-rows", own("typed"), { rows });
  });

  async function completed(table: string, prefix: string, request: object) {
    const scan = await api.job("scans", { table, prefix: own(prefix), ...request });
    expect(scan.state, JSON.stringify(scan.failures)).toBe("completed");
    return scan;
  }

  async function rowsOf(table: string, prefix: string) {
    const { id } = await completed(table, prefix, { driver: "scenario" });
    return (await api.results(id)).sort(inKeyOrder);
  }

  test("a scan sees every row once, whatever its keys", async () => {
    const seen = await rowsOf(tables.rows, "keys-");
    expect(seen.map(({ partitionKey, rowKey }) => [partitionKey, rowKey])).toEqual(
      awkward.toSorted(inKeyOrder).map(({ partitionKey, rowKey }) => [own(`keys-${partitionKey}`), rowKey]),
    );
  });

  test("a serial count agrees", async () => {
    const { rows } = await completed(tables.rows, "keys-", { driver: "count", strategy: "serial" });
    expect([rows, rows > 1000]).toEqual([awkward.length, true]);
  });

  test("a copy keeps its values, and a scan of it ends only after its delayed follow-up", async () => {
    const parameters = { destination: tables.copy, overwrite: true };
    await completed(tables.rows, "typed", { driver: "copy", parameters });
    expect(await rowsOf(tables.copy, "typed")).toMatchObject(
      [false, true].map((Late) => ({ Big: big, Text: "é😀", Late })),
    );
  });
}
