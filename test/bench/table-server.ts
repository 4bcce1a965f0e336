import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { RowKeys } from "../../lib/storage/ports.js";
import { inKeyOrder } from "../scan/ranges/key-shapes.js";

/** The first place from which `holds` is true to the end. */
function seek(rows: RowKeys[], holds: (row: RowKeys) => boolean): number {
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(rows[middle]!)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The places of the rows that a scan's filter allows. It names a partition before any row key. */
function placesOf(rows: RowKeys[], filter: string): [number, number] {
  let [from, before, partitionKey] = [0, rows.length, ""];
  for (const [, column, is, value] of filter.matchAll(/(PartitionKey|RowKey) (\w\w) '([^']*)'/g)) {
    if (is === "eq") partitionKey = value!;
    const order = (row: RowKeys) =>
      inKeyOrder(
        row,
        column === "RowKey" ? { partitionKey, rowKey: value! } : { ...row, partitionKey: value! },
      );
    const [first, after] = [seek(rows, (row) => order(row) >= 0), seek(rows, (row) => order(row) > 0)];
    if (is !== "lt") from = Math.max(from, is === "gt" ? after : first);
    if (is === "lt" || is === "eq") before = Math.min(before, is === "eq" ? after : first);
  }
  return [from, before];
}

/** Answers a scan's queries of one table after a delay, and otherwise in almost no time, unlike Azurite. */
export async function startTableServer(keys: RowKeys[], latencyMs: number) {
  const rows = keys.toSorted(inKeyOrder);
  const Timestamp = "2024-01-01T00:00:00.0000000Z";
  const etag = `W/"datetime'${encodeURIComponent(Timestamp)}'"`;
  const texts = rows.map(({ partitionKey: PartitionKey, rowKey: RowKey }) =>
    JSON.stringify({ "odata.etag": etag, PartitionKey, RowKey, Timestamp }),
  );
  let queries = 0;
  const server = createServer(async (request, response) => {
    queries++;
    await sleep(latencyMs);
    const asked = new URL(request.url!, "http://127.0.0.1").searchParams;
    const [first, before] = placesOf(rows, asked.get("$filter") ?? "");
    const from = Number(asked.get("NextPartitionKey") ?? first);
    const next = Math.min(before, from + Number(asked.get("$top") ?? 1000));
    if (next < before) response.setHeader("x-ms-continuation-NextPartitionKey", next);
    response.end(`{"value":[${texts.slice(from, next).join()}]}`);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}/bench`;
  const endpoints = ["Blob", "Queue", "Table"].map((service) => `${service}Endpoint=${endpoint}`).join(";");
  return {
    connectionString: `DefaultEndpointsProtocol=http;AccountName=bench;AccountKey=${btoa("bench")};${endpoints}`,
    count: () => queries,
    reset: () => void (queries = 0),
    stop: () => server[Symbol.asyncDispose](),
  };
}
