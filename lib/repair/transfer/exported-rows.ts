/** A history's rows as an export holds them. They follow the table's layouts, so a new column needs no work here. */
import { z } from "zod";
import type { ExportedRow } from "../../api/replies/exports.js";
import { runtimeStatuses, type HistoryEvent } from "../../history/events.js";
import { isEventType, layouts, type Column, type Fields } from "../../hub/tables/columns.js";
import { cellOf, fieldOf } from "../../hub/tables/event-rows.js";

const time = z.iso.datetime().regex(/:\d\d(\.\d{1,7})?Z$/);
const address = z.looseObject({ InstanceId: z.string().min(1), ExecutionId: z.string() });

const kinds: Readonly<Record<Column["kind"], readonly [schema: z.ZodType, described: string]>> = {
  text: [z.string(), "text"],
  json: [z.string(), "JSON text"],
  int: [z.int32(), "a whole number"],
  flag: [z.boolean(), "true or false"],
  time: [time, "a time in UTC"],
};

/** What the engine relies on in the fields that are more than plain values. */
const shapes: Readonly<Record<string, z.ZodType | undefined>> = {
  status: z.enum(runtimeStatuses),
  instance: address,
  parent: z.looseObject({ OrchestrationInstance: address, TaskScheduleId: z.int32() }),
  failure: z.looseObject({ ErrorType: z.string().nullish(), ErrorMessage: z.string().nullish() }),
  tags: z.record(z.string(), z.string().nullable()),
  trace: z.looseObject({ TraceParent: z.string().nullish() }),
};

/** `event` must be loaded. */
export function exportedRow(event: HistoryEvent): ExportedRow {
  const row: Record<string, ExportedRow[string]> = { EventType: event.type, Timestamp: event.timestamp };
  for (const column of layouts[event.type].columns) {
    const cell = cellOf(event, column);
    if (cell === undefined || (column.kind === "json" && cell === "null")) continue;
    row[column.name] = typeof cell === "object" ? cell.value : cell;
  }
  return row;
}

function fieldIn(row: ExportedRow, column: Column, refuse: (fault: string) => Error): unknown {
  const { name, kind, field } = column;
  const cell = row[name];
  if (cell === undefined) return undefined;
  const [schema, described] = kinds[kind];
  if (!schema.safeParse(cell).success) throw refuse(`has a ${name} that is not ${described}`);
  let value: unknown;
  try {
    value = kind === "time" ? cell : fieldOf(row, column);
  } catch {
    throw refuse(`has broken JSON in ${name}`);
  }
  if (value === undefined || shapes[field]?.safeParse(value).success !== false) return value;
  throw refuse(`has a ${name} that no history has`);
}

/** `refuse` makes the error for a row that is no event. */
export function eventIn(row: ExportedRow, refuse: (fault: string) => Error): HistoryEvent {
  const { EventType: type, Timestamp: timestamp, ...cells } = row;
  if (!isEventType(type)) throw refuse("has no known EventType");
  if (!time.safeParse(timestamp).success) throw refuse("has no Timestamp in UTC");
  const { columns } = layouts[type];
  const unknown = Object.keys(cells).find((name) => !columns.some((column) => column.name === name));
  if (unknown !== undefined) throw refuse(`has the unknown column ${JSON.stringify(unknown.slice(0, 80))}`);
  const event: Fields = { type, timestamp };
  for (const column of columns) {
    const value = fieldIn(row, column, refuse);
    if (value !== undefined) event[column.field] = value;
    else if (column.required) throw refuse(`has no ${column.name}`);
  }
  return event as unknown as HistoryEvent;
}
