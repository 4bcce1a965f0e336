// The Table service's JSON and multipart forms. The SDK's own mapping of entities loses whole doubles
// and columns named `etag`, `timestamp` or `partitionKey`, and builds a new client for each transaction.
import type { Cell, Row, RowKeys, StoredRow, TransactionWrite, TypedCell } from "./ports.js";

export interface TableRequest {
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** Relative to the account's table endpoint. */
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
}

export type Entity = Readonly<Record<string, string | number | boolean | null>>;

export const jsonHeaders = { Accept: "application/json;odata=minimalmetadata", DataServiceVersion: "3.0" };
export const insertHeaders = {
  ...jsonHeaders,
  "Content-Type": "application/json;odata=nometadata",
  Prefer: "return-no-content",
};
const updateHeaders = { ...jsonHeaders, "Content-Type": "application/json" };

/** Azurite damages raw U+2028, and multi-byte characters that straddle two network chunks. */
function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(
    /[\u007f-\uffff]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

function entityJson({ partitionKey, rowKey, cells }: Row): string {
  // No prototype, since `__proto__` is a legal column.
  const entity = Object.create(null) as Record<string, unknown>;
  entity.PartitionKey = partitionKey;
  entity.RowKey = rowKey;
  for (const [name, cell] of Object.entries(cells)) {
    if (typeof cell !== "object") entity[name] = cell;
    else {
      entity[name] = cell.type === "Double" && Number.isFinite(+cell.value) ? +cell.value : cell.value;
      entity[`${name}@odata.type`] = `Edm.${cell.type}`;
    }
  }
  return asciiJson(entity);
}

export function rowPath(table: string, { partitionKey, rowKey }: RowKeys): string {
  const key = (text: string): string => encodeURIComponent(text.replaceAll("'", "''"));
  return `${table}(PartitionKey='${key(partitionKey)}',RowKey='${key(rowKey)}')`;
}

export function deleteRequest(table: string, keys: RowKeys, etag = "*"): TableRequest {
  return { method: "DELETE", path: rowPath(table, keys), headers: { ...jsonHeaders, "If-Match": etag } };
}

export function writeRequest(table: string, write: TransactionWrite): TableRequest {
  if (write.kind === "delete") return deleteRequest(table, write.row);
  const body = entityJson(write.row);
  if (write.kind === "insert") return { method: "POST", path: table, headers: insertHeaders, body };
  const method = write.kind === "merge" || write.kind === "upsertMerge" ? "PATCH" : "PUT";
  const guarded = write.kind === "merge" || write.kind === "replace";
  const headers = guarded ? { ...updateHeaders, "If-Match": write.etag } : updateHeaders;
  return { method, path: rowPath(table, write.row), headers, body };
}

/** Laid out line for line as the SDK does it. `id` must be one that no row can hold by chance. */
export function batchRequest(endpoint: string, requests: readonly TableRequest[], id: string): TableRequest {
  const lines = [`--batch_${id}`, `content-type: multipart/mixed; boundary=changeset_${id}`, "", ""];
  for (const { method, path, headers, body } of requests) {
    lines.push(
      `--changeset_${id}`,
      "content-type: application/http",
      "content-transfer-encoding: binary",
      "",
    );
    lines.push(`${method} ${endpoint}/${path} HTTP/1.1`);
    for (const [name, value] of Object.entries(headers)) lines.push(`${name}: ${value}`);
    lines.push("", "");
    if (body !== undefined) lines.push(body);
  }
  lines.push(`--changeset_${id}--`, `--batch_${id}--`, "");
  const headers = {
    Accept: "application/json",
    DataServiceVersion: "3.0;",
    MaxDataServiceVersion: "3.0;NetFx",
    "Content-Type": `multipart/mixed; boundary=batch_${id}`,
  };
  return { method: "POST", path: "$batch", headers, body: lines.join("\r\n") };
}

export function errorCodeIn(body: string): string | undefined {
  return /(?:"code":\s*"|<code>)(\w+)/i.exec(body)?.[1];
}

/** One for each write, in order; or, if the transaction failed, just the one that says why. */
export function batchReplies(body: string): { status: number; etag: string; text: string }[] {
  return body
    .split(/^HTTP\/1\.1 /m)
    .slice(1)
    .map((text) => ({ status: parseInt(text, 10), etag: /^ETag: (.*)/im.exec(text)?.[1] ?? "", text }));
}

/** A whole Double may differ from an Int32 only by its ".0", which JSON.parse drops: mark it first. */
export function parseEntities(body: string): unknown {
  if (!/":-?\d+\.0+[,}]/.test(body)) return JSON.parse(body);
  const marked = body.replace(
    /"([^"\\]*(?:\\.[^"\\]*)*)"(:-?\d+\.0+(?=[,}]))?/g,
    (all, name: string, whole?: string) => (whole ? `"${name}@odata.type":"Edm.Double",${all}` : all),
  );
  return JSON.parse(marked);
}

const typedCells = new Map<unknown, TypedCell["type"]>(
  (["DateTime", "Int64", "Double", "Guid", "Binary"] as const).map((type) => [`Edm.${type}`, type]),
);

function cellOf(value: string | number | boolean, annotation: unknown): Cell {
  const isDouble = typeof value === "number" && (value | 0) !== value;
  const type = typedCells.get(annotation) ?? (isDouble ? "Double" : undefined);
  return type ? { type, value: String(value) } : value;
}

export function rowOf(entity: Entity): StoredRow {
  const cells: [string, Cell][] = [];
  for (const [name, value] of Object.entries(entity)) {
    // A selected column that the row lacks comes as null.
    if (value === null || name === "PartitionKey" || name === "RowKey" || name === "Timestamp") continue;
    if (!name.includes("odata.")) cells.push([name, cellOf(value, entity[`${name}@odata.type`])]);
  }
  return {
    partitionKey: entity.PartitionKey as string,
    rowKey: entity.RowKey as string,
    cells: Object.fromEntries(cells),
    etag: entity["odata.etag"] as string,
    timestamp: entity.Timestamp as string,
  };
}
