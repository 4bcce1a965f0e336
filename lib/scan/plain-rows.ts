import { unreachable } from "../basics/errors.js";
import type { Cell, StoredRow } from "../storage/ports.js";
import type { ScanRow } from "./drivers.js";

function plainValue(cell: Cell): unknown {
  if (typeof cell !== "object") return cell;
  switch (cell.type) {
    case "DateTime":
      return new Date(cell.value);
    case "Int64":
      return BigInt(cell.value);
    case "Double":
      return Number(cell.value);
    case "Guid":
      return cell.value;
    case "Binary":
      return Buffer.from(cell.value, "base64");
    default:
      return unreachable(cell.type);
  }
}

export function plainRow({ partitionKey, rowKey, timestamp, etag, cells }: StoredRow): ScanRow {
  const columns = Object.entries(cells).map(([name, cell]) => [name, plainValue(cell)] as const);
  return { timestamp, etag, ...Object.fromEntries(columns), partitionKey, rowKey };
}
