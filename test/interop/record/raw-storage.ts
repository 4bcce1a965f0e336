/** Reads with the SDKs alone, so that a recording owes nothing to the code that it is used to check. */
import { TableClient, TableServiceClient } from "@azure/data-tables";
import { BlobServiceClient } from "@azure/storage-blob";
import type { Cell, Row, TypedCell } from "../../../lib/storage/ports.js";

const overHttp = { allowInsecureConnection: true };

function cellOf({ type, value }: { type: string; value: string }): Cell {
  if (type === "String") return value;
  if (type === "Int32") return Number(value);
  if (type === "Boolean") return String(value) === "true";
  return { type, value } as TypedCell;
}

/** A table that does not exist has no rows. */
export async function readRows(connectionString: string, table: string): Promise<Row[]> {
  const tables = TableServiceClient.fromConnectionString(connectionString, overHttp);
  const named = await tables.listTables({ queryOptions: { filter: `TableName eq '${table}'` } }).next();
  if (named.done) return [];

  const rows: Row[] = [];
  const client = TableClient.fromConnectionString(connectionString, table, overHttp);
  for await (const entity of client.listEntities({ disableTypeConversion: true })) {
    const cells = Object.entries(entity)
      .filter(([name]) => !["partitionKey", "rowKey", "etag", "timestamp"].includes(name))
      .map(([name, cell]) => [name, cellOf(cell as TypedCell)]);
    rows.push({
      partitionKey: entity.partitionKey!,
      rowKey: entity.rowKey!,
      cells: Object.fromEntries(cells),
    });
  }
  return rows;
}

export async function readBlobs(connectionString: string, container: string) {
  const client = BlobServiceClient.fromConnectionString(connectionString).getContainerClient(container);
  if (!(await client.exists())) return [];

  const blobs = [];
  for await (const { name, metadata = {}, properties } of client.listBlobsFlat({ includeMetadata: true })) {
    const content = await client.getBlobClient(name).downloadToBuffer();
    blobs.push({ container, name, leased: properties.leaseState === "leased", metadata, content });
  }
  return blobs;
}
