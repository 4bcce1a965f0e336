import { RespoolError } from "../../util/errors.js";
import { parseExact, stringifyExact } from "../../util/json.js";
import { isResult, isSignal, type HistoryEvent } from "../../history/events.js";
import type { Cell, Cells, Row } from "../../storage/ports.js";
import { dateCell, numberIn, textIn, timeIn } from "../../storage/rows.js";
import { isEventType, layouts, type Column, type Fields } from "./columns.js";
import { instanceIdOf, keyOf, rowKeyOf } from "../names.js";

export const blobSuffix = "BlobName";

export class UnreadableHistoryError extends RespoolError {
  constructor(instanceId: string, fault: string) {
    super(
      "conflict",
      "unreadable-history",
      `The history of "${instanceId}" cannot be read: ${fault}.`,
      "Restore the row if it was edited by hand, or purge the instance.",
    );
  }
}

/** A field as its column holds it, before any move to a blob. */
export function cellOf(event: HistoryEvent, column: Column): Cell | undefined {
  const value = (event as unknown as Fields)[column.field];
  if (column.kind === "json") return column.sparse && !value ? undefined : stringifyExact(value ?? null);
  if (value === undefined) return undefined;
  return column.kind === "time" ? dateCell(value as string) : (value as Cell);
}

export function fieldOf(cells: Cells, column: Column): unknown {
  switch (column.kind) {
    case "text":
      return textIn(cells, column.name);
    case "int":
      return numberIn(cells, column.name);
    case "time":
      return timeIn(cells, column.name);
    case "flag":
      return cells[column.name] === true || undefined;
    case "json": {
      const text = textIn(cells, column.name);
      if (!text) return undefined;
      // A failure's properties are the user's values.
      return (column.field === "failure" ? parseExact(text) : JSON.parse(text)) ?? undefined;
    }
  }
}

/** Large values must have been moved out already: see `Payloads.moveOut`. */
export function eventRow(instanceId: string, executionId: string, index: number, event: HistoryEvent): Row {
  const cells: Record<string, Cell> = {
    EventType: event.type,
    EventId: -1,
    IsPlayed: isResult(event) || isSignal(event) || event.type === "ExecutionStarted",
    _Timestamp: dateCell(event.timestamp),
    ExecutionId: executionId,
  };
  for (const column of layouts[event.type].columns) {
    const blob = event.blobs?.[column.name];
    const cell = blob === undefined ? cellOf(event, column) : "";
    if (cell !== undefined) cells[column.name] = cell;
    if (blob !== undefined) cells[column.name + blobSuffix] = blob;
  }
  // The column lists the source messages. They count only in this execution, so a rewind releases them.
  if (event.type === "OrchestratorStarted" && event.sourceIds) {
    cells.RespoolCarriers = [executionId, ...event.sourceIds].join(" ");
  }
  return { partitionKey: keyOf(instanceId), rowKey: rowKeyOf(index), cells };
}

export function eventOf({ partitionKey, rowKey, cells }: Row): HistoryEvent {
  const unreadable = (fault: string): Error =>
    new UnreadableHistoryError(instanceIdOf(partitionKey), `row ${parseInt(rowKey, 16)} ${fault}`);
  const type = cells.EventType;
  const timestamp = timeIn(cells, "_Timestamp");
  if (!isEventType(type)) throw unreadable("has no known EventType");
  if (timestamp === undefined) throw unreadable("has no _Timestamp");

  const event: Fields = { type, timestamp };
  for (const column of layouts[type].columns) {
    let value: unknown;
    try {
      value = fieldOf(cells, column);
    } catch {
      throw unreadable(`has broken JSON in ${column.name}`);
    }
    if (value !== undefined) event[column.field] = value;
    else if (column.required) throw unreadable(`has no ${column.name}`);
  }

  // The official runtime downloads every blob that a row names, whatever the row's type.
  const blobs = Object.keys(cells)
    .filter((name) => name.endsWith(blobSuffix))
    .map((name) => [name.slice(0, -blobSuffix.length), cells[name]]);
  if (blobs.length > 0) event.blobs = Object.fromEntries(blobs);

  const [executionId, ...sourceIds] = textIn(cells, "RespoolCarriers")?.split(" ") ?? [];
  if (sourceIds.length > 0 && executionId === cells.ExecutionId) event.sourceIds = sourceIds;
  return event as unknown as HistoryEvent;
}
