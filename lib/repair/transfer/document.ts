/** The file that an export writes and an import reads. */
import { createHash } from "node:crypto";
import { exportLimits } from "../../api/export-limits.js";
import { exportSchema, type ExportDocument, type ExportedInstance } from "../../api/replies/exports.js";
import { answers, isEntityId, isResult, isTask } from "../../history/events.js";
import type { ExecutionStarted, HistoryEvent, RuntimeStatus, TaskEvent } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import { invalid, RespoolError } from "../../util/errors.js";
import { checkFormat } from "../../util/format-version.js";
import { eventIn } from "./exported-rows.js";

const format = "respool-export";
const formatVersion = 1;
/** In place of the checksum, it says that a person changed the file on purpose. */
const editedMark = "edited";

/** One instance, with all its large values. A Pending one has only its start. */
export interface Snapshot {
  readonly instanceId: string;
  readonly start: ExecutionStarted;
  readonly events: readonly HistoryEvent[];
  readonly customStatus?: string;
}

export interface Family {
  readonly source: Pick<ExportDocument, "taskHub" | "exportedTime">;
  readonly instanceId: string;
  /** Of the content as it is, even if that was edited. */
  readonly checksum: string;
  readonly edited: boolean;
  /** Parents before their children. */
  readonly members: readonly Snapshot[];
}

export function statusOf(events: readonly HistoryEvent[]): RuntimeStatus {
  return events.length === 1 ? "Pending" : Progress.of(events).status;
}

export function exportTooLarge(what: "instances" | "bytes"): RespoolError {
  const limit =
    what === "bytes" ? `${exportLimits.bytes / 2 ** 20} MiB` : `${exportLimits.instances} instances`;
  return new RespoolError(
    "too-large",
    "export-too-large",
    `The export would hold more than ${limit}, which is the limit.`,
    "Export one of its children, or the instance alone, with --no-descendants or ?descendants=false.",
  );
}

/** PowerShell writes a time again without its trailing zeros, and other tools sort keys. Neither is damage. */
function canonical(_key: string, value: unknown): unknown {
  if (typeof value === "string")
    return value.replace(/^([\d-]{10}T[\d:]{8})(?:(\.\d*[1-9])0*|\.0+)Z$/, "$1$2Z");
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

function checksumOf(document: ExportDocument): string {
  return createHash("sha256")
    .update(JSON.stringify({ ...document, checksum: undefined }, canonical))
    .digest("hex");
}

export function sealed(
  content: Omit<ExportDocument, "format" | "formatVersion" | "checksum">,
): ExportDocument {
  const document = { format, formatVersion, checksum: "", ...content } as const;
  return { ...document, checksum: checksumOf(document) };
}

function damaged(fault: string, remedy = "Export the instance again."): RespoolError {
  return invalid("damaged-export", `The export is damaged: ${fault}.`, remedy);
}

function documentIn(value: unknown): ExportDocument {
  const head = (value ?? {}) as Partial<Record<keyof ExportDocument, unknown>>;
  if (head.format !== format) {
    const message = `This is not an export of Respool's: it has no "format": "${format}".`;
    throw invalid("not-an-export", message, 'Give a file that "respool export" wrote.');
  }
  if (typeof head.formatVersion === "number") checkFormat("This export", head.formatVersion, formatVersion);
  if (Array.isArray(head.instances) && head.instances.length > exportLimits.instances)
    throw exportTooLarge("instances");
  if (Buffer.byteLength(JSON.stringify(value)) > exportLimits.bytes) throw exportTooLarge("bytes");
  const parsed = exportSchema.safeParse(value, {
    error: ({ code }) => (code === "invalid_union" ? "not a plain value" : undefined),
  });
  if (parsed.success) return parsed.data;
  const [{ path, message } = { path: [], message: "" }] = parsed.error.issues;
  throw damaged(
    `at ${path.join(".").slice(0, 200) || "its top"}, ${message.slice(0, 200)}`,
    "Export the instance again. If PowerShell wrote the file, ConvertTo-Json needs -Depth 5.",
  );
}

/** Only for an edited file: the official runtime can write such rows, and a replay then passes over them. */
function checkTasks(events: readonly HistoryEvent[], atRow: (index: number, fault: string) => Error): void {
  const tasks = new Map<number, TaskEvent>();
  for (const [index, event] of events.entries()) {
    if (event.type === "ExecutionStarted" && index !== 1) throw atRow(index, "is a start in the wrong place");
    if (isTask(event) && tasks.has(event.taskId)) throw atRow(index, `repeats task ${event.taskId}`);
    if (isTask(event)) tasks.set(event.taskId, event);
    if (isResult(event) && !answers(event, tasks.get(event.taskId)))
      throw atRow(index, `answers task ${event.taskId}, which no earlier row calls`);
  }
}

function snapshotOf(exported: ExportedInstance, edited: boolean): Snapshot {
  const { instanceId, runtimeStatus, customStatus, history } = exported;
  const named = JSON.stringify(instanceId.slice(0, 256));
  const atRow = (index: number, fault: string): Error => damaged(`row ${index} of ${named} ${fault}`);
  const events = history.map((row, index) => eventIn(row, (fault) => atRow(index, fault)));
  const start = events.find((event) => event.type === "ExecutionStarted");
  if (isEntityId(instanceId)) throw damaged(`${named} is the id of an entity`);
  if (!start) throw damaged(`the history of ${named} has no start`);
  if (start.instance.InstanceId !== instanceId)
    throw damaged(`the history of ${named} is another instance's`);
  const status = statusOf(events);
  if (status !== runtimeStatus)
    throw damaged(`${named} is marked ${runtimeStatus}, and its history says ${status}`);
  if (status !== "Pending" && events[0]?.type !== "OrchestratorStarted") throw atRow(0, "begins no episode");
  if (edited && status !== "Pending") checkTasks(events, atRow);
  return { instanceId, start, events, customStatus };
}

function checkKinship(instanceId: string, members: readonly Snapshot[]): void {
  if (members[0]?.instanceId !== instanceId) throw damaged("its first instance is not the one that it names");
  const earlier = new Set<string>();
  for (const { instanceId: id, start } of members) {
    const named = JSON.stringify(id.slice(0, 256));
    if (earlier.has(id)) throw damaged(`it holds ${named} twice`);
    if (earlier.size > 0 && !earlier.has(start.parent?.OrchestrationInstance.InstanceId ?? ""))
      throw damaged(`the parent of ${named} does not come before it`);
    earlier.add(id);
  }
}

/** Reads a whole document, or refuses it. The checksum comes last, since any other fault says more. */
export function readExport(value: unknown): Family {
  const document = documentIn(value);
  const { taskHub, exportedTime, instanceId } = document;
  const edited = document.checksum === editedMark;
  const members = document.instances.map((exported) => snapshotOf(exported, edited));
  checkKinship(instanceId, members);
  const checksum = checksumOf(document);
  if (!edited && checksum !== document.checksum) {
    throw damaged(
      "its content does not match its checksum",
      `Export the instance again. If you changed the file on purpose, set its checksum to "${editedMark}".`,
    );
  }
  return { source: { taskHub, exportedTime }, instanceId, checksum, edited, members };
}
