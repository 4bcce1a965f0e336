import { z } from "zod";
import type { HistoryPage, HistoryRow, ShownEvent } from "../../api/replies/instances.js";
import { conflict, RespoolError } from "../../util/errors.js";
import { isFailure, isSuccess, type HistoryEvent } from "../../history/events.js";
import { layouts, type Fields } from "../../hub/tables/columns.js";
import { eventOf } from "../../hub/tables/event-rows.js";
import { versionOf, type History } from "../../hub/tables/histories.js";
import type { TaskHub } from "../../hub/hub.js";
import { keyOf, ofInstance, rowKeyOf } from "../../hub/names.js";
import { MissingBlobError } from "../../hub/payloads.js";
import { isHeld, purgeHold } from "../../hub/tables/sentinel.js";
import type { Condition } from "../../storage/ports.js";
import { allRows, eachRow, equals, numberIn, textIn } from "../../storage/rows.js";
import { encodeContinuation } from "../../storage/continuation.js";
import { unknownInstance } from "../unknown-instance.js";
import { argumentOf, cursorOf, pageCharacters, valueOf, type Payload } from "./reply-values.js";

export interface HistoryRequest {
  /** At most this many events; 1,000 by default. */
  readonly top?: number;
  readonly continuationToken?: string;
}

const cursorSchema = z.strictObject({
  executionId: z.string(),
  edition: z.string().optional(),
  version: z.string(),
  length: z.int32().min(0),
  from: z.int32().min(0),
});
type Cursor = z.infer<typeof cursorSchema>;

interface Stretch {
  readonly cursor: Cursor;
  readonly events: readonly HistoryEvent[];
}

/** Loads the event's large values but for the `hidden` columns, and survives a missing one. */
export async function loadForShow(
  hub: TaskHub,
  stored: HistoryEvent,
  hidden: readonly string[] = [],
): Promise<{ event: HistoryEvent; characters: number; missingBlob?: string }> {
  const wanted = Object.entries(stored.blobs ?? {}).filter(([column]) => !hidden.includes(column));
  if (wanted.length === 0) return { event: stored, characters: 0 };
  try {
    const event = await hub.payloads.load({ ...stored, blobs: Object.fromEntries(wanted) });
    return { event, characters: JSON.stringify(event).length };
  } catch (error) {
    if (error instanceof MissingBlobError) return { event: stored, characters: 0, missingBlob: error.blob };
    throw error;
  }
}

/** An instance that has not started has no history. Throws if there is no instance, or none to be read just now. */
export async function shownHistory(
  hub: TaskHub,
  instanceId: string,
): Promise<{ executionId: string; history?: History }> {
  const history = await hub.histories.read(instanceId);
  if (!history) {
    const row = await hub.instances.get(instanceId);
    if (!row) throw unknownInstance(hub, instanceId);
    return { executionId: row.executionId };
  }
  const { executionId, checkpoint } = history.sentinel;
  if (checkpoint?.heldBy === purgeHold) throw unknownInstance(hub, instanceId);
  if (checkpoint?.heldBy !== undefined) {
    const message = `Operation ${checkpoint.heldBy} is rewriting the history of "${instanceId}".`;
    throw new RespoolError("unavailable", "history-moving", message, "Try again once it has ended.");
  }
  return { executionId, history };
}

async function firstStretch(hub: TaskHub, instanceId: string, top: number): Promise<Stretch> {
  const { executionId, history } = await shownHistory(hub, instanceId);
  if (!history) return { cursor: { executionId, version: "none", length: 0, from: 0 }, events: [] };
  const cursor = {
    executionId,
    edition: history.sentinel.edition,
    version: versionOf(history),
    length: history.events.length,
    from: 0,
  };
  return { cursor, events: history.events.slice(0, top) };
}

async function laterStretch(hub: TaskHub, instanceId: string, top: number, cursor: Cursor): Promise<Stretch> {
  const end = Math.min(cursor.from + top, cursor.length);
  const where: Condition[] = [
    ofInstance(instanceId),
    { column: "RowKey", is: "ge", value: rowKeyOf(cursor.from) },
    { column: "RowKey", is: "lt", value: rowKeyOf(end) },
  ];
  const events = (await allRows(hub.histories.table, { where })).map(eventOf);
  // Read after the rows: while these two stand, rows have only been appended.
  const sentinel = await hub.histories.sentinel(instanceId);
  const same = sentinel?.executionId === cursor.executionId && sentinel.edition === cursor.edition;
  if (same && !isHeld(sentinel) && events.length === end - cursor.from) {
    return { cursor, events };
  }
  throw conflict(
    "history-replaced",
    `The history of "${instanceId}" was rewound, restarted, continued as new or purged since its first page.`,
    "Read it again, without the continuation token.",
  );
}

/** The names of activities and children by task id, for every result in the stretch. */
async function callNames(
  hub: TaskHub,
  instanceId: string,
  { cursor, events }: Stretch,
): Promise<Map<number, string>> {
  const names = new Map<number, string>();
  let [least, greatest] = [Infinity, -1];
  for (const event of events) {
    if (event.type === "TaskScheduled" || event.type === "SubOrchestrationInstanceCreated") {
      names.set(event.taskId, event.name);
    } else if ((isSuccess(event) || isFailure(event)) && !names.has(event.taskId)) {
      [least, greatest] = [Math.min(least, event.taskId), Math.max(greatest, event.taskId)];
    }
  }
  if (greatest < 0) return names;
  const where: Condition[] = [
    ofInstance(instanceId),
    equals("ExecutionId", cursor.executionId),
    { column: "RowKey", is: "lt", value: rowKeyOf(cursor.from) },
    { column: "EventId", is: "ge", value: least },
    { column: "EventId", is: "le", value: greatest },
  ];
  for await (const { cells } of eachRow(hub.histories.table, { where, select: ["EventId", "Name"] })) {
    const [taskId, name] = [numberIn(cells, "EventId"), textIn(cells, "Name")];
    if (taskId !== undefined && name !== undefined) names.set(taskId, name);
  }
  return names;
}

function show(event: HistoryEvent, index: number, names: ReadonlyMap<number, string>): ShownEvent {
  const fields: Fields = isSuccess(event) || isFailure(event) ? { name: names.get(event.taskId) } : {};
  for (const { field } of layouts[event.type].columns) {
    const value = (event as unknown as Fields)[field];
    if (value === undefined) continue;
    fields[field] = field === "input" || field === "result" ? valueOf(value as string) : value;
  }
  if (event.type === "TaskScheduled" && fields.input) fields.input = argumentOf(fields.input as Payload);
  return { index, type: event.type, timestamp: event.timestamp, ...fields };
}

/** Every row of the current execution under its index, by which a rewind can name it. */
export async function getHistory(
  hub: TaskHub,
  instanceId: string,
  { top = 1000, continuationToken }: HistoryRequest = {},
): Promise<HistoryPage> {
  const stretch = continuationToken
    ? await laterStretch(hub, instanceId, top, cursorOf(continuationToken, cursorSchema))
    : await firstStretch(hub, instanceId, top);
  const { cursor } = stretch;
  const names = await callNames(hub, instanceId, stretch);
  const events: ShownEvent[] = [];
  let characters = 0;
  for (const stored of stretch.events) {
    const { event, missingBlob, ...loaded } = await loadForShow(hub, stored);
    events.push({ ...show(event, cursor.from + events.length, names), ...(missingBlob && { missingBlob }) });
    characters += loaded.characters;
    if (characters >= pageCharacters) break;
  }
  const from = cursor.from + events.length;
  return {
    executionId: cursor.executionId,
    version: cursor.version,
    events,
    continuationToken: from < cursor.length ? encodeContinuation({ ...cursor, from }) : undefined,
  };
}

/** One row, without a read of the others. A result comes without its task's name. */
export async function getEvent(hub: TaskHub, instanceId: string, index: number): Promise<HistoryRow> {
  const row = await hub.histories.table.get(keyOf(instanceId), rowKeyOf(index));
  const sentinel = await hub.histories.sentinel(instanceId);
  if (!row || !sentinel || isHeld(sentinel) || row.cells.ExecutionId !== sentinel.executionId) {
    const message = `The history of "${instanceId}" has no row ${index} just now.`;
    throw new RespoolError("missing", "unknown-row", message, "Read its history or its steps again.");
  }
  const { event, missingBlob } = await loadForShow(hub, eventOf(row));
  return { executionId: sentinel.executionId, event: { ...show(event, index, new Map()), missingBlob } };
}
