import { unreachable } from "../../util/errors.js";
import type { Cell, StoredRow } from "../../storage/ports.js";
import type { ScanRow } from "./driver.js";

/** A table's times have seven decimals, and a `Date` holds three. One that is emitted or deferred keeps all. */
class StoredDate extends Date {
  readonly #stored: string;

  constructor(stored: string) {
    super(stored);
    this.#stored = stored;
  }

  override toJSON(): string {
    return this.getTime() === Date.parse(this.#stored) ? this.#stored : super.toJSON();
  }
}

function plainValue(cell: Cell): unknown {
  if (typeof cell !== "object") return cell;
  switch (cell.type) {
    case "DateTime":
      return /\.\d{3}0*[1-9]/.test(cell.value) ? new StoredDate(cell.value) : new Date(cell.value);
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
