/** The scans that a request can start: which tables they may touch, and their drivers. */
import { z } from "zod";
import { conflict, invalid, RespoolError } from "../../util/errors.js";
import { plainOf } from "../../util/json.js";
import { MissingResourceError } from "../../storage/errors.js";
import type { Storage, Table } from "../../storage/ports.js";
import { hasRows } from "../../storage/rows.js";
import { tableNameSchema, tuningOf, type ScanRequest, type SystemScanRequest } from "../types.js";
import { copyRows } from "./copy.js";
import type { ScanStep, SystemDriver, SystemStep, TableAccess, TableSource } from "./driver.js";
import { builtInDrivers, type DriverRegistry } from "./driver-registry.js";
import { plainRow } from "./plain-rows.js";

const copySchema = z.strictObject({ destination: tableNameSchema, overwrite: z.boolean().optional() });
const countSchema = z.strictObject({}).nullish();
const systemColumns = /^(PartitionKey|RowKey|Timestamp|partitionKey|rowKey)$/;

/** What a table scan keeps as its parameters. */
interface TableJob {
  readonly table: string;
  readonly select?: readonly string[];
  readonly destination?: string;
  readonly given?: unknown;
}

type TableDriver = SystemDriver<unknown, TableJob>;

function notAllowed(table: string, verb: string, setting: string): RespoolError {
  const message = `Scans may not ${verb} the table "${table}".`;
  return new RespoolError("forbidden", "table-not-allowed", message, `Add it to ${setting}.`);
}

function parametersOf<T>(schema: z.ZodType<T>, { driver, parameters }: ScanRequest, remedy: string): T {
  const parsed = schema.safeParse(plainOf(parameters) ?? {});
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(
    (issue) => `${["parameters", ...issue.path].join(".")}: ${issue.message}`,
  );
  throw invalid("bad-parameters", `The driver "${driver}" cannot start: ${faults.join("; ")}.`, remedy);
}

function usersStep(step: SystemStep<unknown, TableJob>): ScanStep {
  return {
    scanId: step.scanId,
    id: step.id,
    parameters: structuredClone(step.parameters.given),
    defer: (item, options) => step.defer(item, options),
    emit: (result) => step.emit(result),
  };
}

/** Each process checks the allowed tables again, so a changed setting also stops a running scan. */
export class TableScans {
  constructor(
    private readonly access: TableAccess,
    private readonly users: DriverRegistry,
  ) {}

  /** Refuses what may not start, and only then creates a copy's destination. */
  async admit(request: ScanRequest): Promise<SystemScanRequest> {
    const { table, select, prefix, lowerBound, upperBound } = request;
    const source = this.source(table).table(table);
    const { name } = this.driver(request.driver);
    if (lowerBound !== undefined && upperBound !== undefined && lowerBound > upperBound) {
      throw invalid(
        "bad-bounds",
        "lowerBound sorts after upperBound.",
        "Swap them. Capitals sort before small letters.",
      );
    }
    if (name === "count") parametersOf(countSchema, request, "Leave parameters out.");
    const copy =
      name === "copy" ? parametersOf(copySchema, request, "Pass {destination, overwrite?}.") : undefined;
    if (copy && select) {
      throw invalid(
        "select-in-copy",
        "A copy takes every column, so it takes no select.",
        "Leave select out.",
      );
    }
    const destination = copy && (await this.destination(table, copy.destination));
    await mustExist(source);
    if (destination) await prepareDestination(destination, copy.overwrite === true);

    const labels = { table, ...(copy && { destination: copy.destination }) };
    const parameters: TableJob = { ...labels, select, given: request.parameters };
    const tables = [{ source: table, prefix, lowerBound, upperBound }];
    return { driver: name, parameters, tables, labels, ...tuningOf(request) };
  }

  driver(name: string): TableDriver {
    if (name.toLowerCase() === "count") {
      return { name: "count", open: (table) => this.open(table, []), segment: () => Promise.resolve() };
    }
    if (name.toLowerCase() === "copy") return this.copyDriver();
    const found = this.users.find(name);
    if (!found) {
      const known = [...builtInDrivers, ...this.users.names()].join(", ");
      throw invalid("unknown-driver", `This app has no scan driver "${name}".`, `Use one of: ${known}.`);
    }
    const { driver } = found;
    return {
      name: found.name,
      open: (table, { select }) => this.open(table, select ?? driver.select),
      // What a user's function returns is not a count of handled rows.
      segment: async (rows, step) => {
        await driver.segment(rows.map(plainRow), usersStep(step));
      },
      followUp:
        driver.followUp &&
        (async (item, step) => {
          await step.spend();
          await driver.followUp?.(item, usersStep(step));
        }),
    };
  }

  private copyDriver(): TableDriver {
    let checked: Table | undefined;
    return {
      name: "copy",
      open: (table) => this.open(table),
      segment: async (rows, step) => {
        checked ??= await this.destination(step.parameters.table, step.parameters.destination ?? "");
        return copyRows(rows, checked, step);
      },
    };
  }

  private open(table: string, select?: readonly string[]): TableSource {
    return {
      table: this.source(table).table(table),
      select: select?.filter((name) => !systemColumns.test(name)),
    };
  }

  private source(table: string): Storage {
    const storage = this.access.source(table);
    if (!storage) throw notAllowed(table, "read", "RESPOOL_SCAN_TABLES");
    return storage;
  }

  private async destination(source: string, table: string): Promise<Table> {
    const storage = this.access.destination(table);
    if (!storage) throw notAllowed(table, "write", "RESPOOL_COPY_DESTINATIONS");
    if (await this.access.isProtected(storage, table)) {
      const message = `The table "${table}" belongs to a task hub or to Respool, so nothing is copied onto it.`;
      throw new RespoolError("forbidden", "protected-table", message, "Choose another destination.");
    }
    if (storage.account === this.source(source).account && table.toLowerCase() === source.toLowerCase()) {
      throw invalid(
        "copy-onto-source",
        `The table "${table}" is the copy's source.`,
        "Choose another destination.",
      );
    }
    return storage.table(table);
  }
}

async function mustExist(table: Table): Promise<void> {
  try {
    await table.query({ select: [], top: 1 });
  } catch (error) {
    if (!(error instanceof MissingResourceError)) throw error;
    const remedy = "Check the name, and its connection in RESPOOL_SCAN_TABLES.";
    throw new RespoolError("missing", "unknown-table", `There is no table "${table.name}".`, remedy);
  }
}

async function prepareDestination(table: Table, overwrite: boolean): Promise<void> {
  await table.create();
  if (overwrite || !(await hasRows(table, { select: [] }))) return;
  throw conflict(
    "destination-not-empty",
    `The table "${table.name}" already has rows.`,
    "Choose another destination, or set parameters.overwrite to true to replace the rows with the same keys.",
  );
}
