import { conflict, invalid, RespoolError } from "../util/errors.js";
import { derivedId } from "../util/runtime.js";
import { inSenderSpan, type TraceContext } from "../util/tracing.js";
import { hasEnded, startIdOf, type ExecutionStarted, type Tags } from "../history/events.js";
import { nextRevision, pendingState, sameText } from "../history/projection.js";
import { orchestrationSpan } from "../history/spans.js";
import type { TaskHub } from "../hub/hub.js";
import type { InstanceRow } from "../hub/tables/instances.js";
import { isHeld } from "../hub/tables/sentinel.js";
import type { OutgoingMessage } from "../hub/queues/hub-queues.js";
import type { Message } from "../hub/queues/messages.js";
import { checkNewInstanceId } from "../hub/names.js";
import { blobsIn, checkPayloadSize } from "../hub/payloads.js";
import { WriteConflictError } from "../storage/errors.js";
import { publishStatus } from "./status/publish.js";
import { removeLateWrites } from "./purge/late-writes.js";

export interface StartRequest {
  readonly name: string;
  /** By default a new one, which follows from `startId`. */
  readonly instanceId?: string;
  /** As JSON. */
  readonly input?: string;
  readonly version?: string;
  readonly startAt?: Date;
  readonly tags?: Tags;
  /** 32 hex digits. A start that is repeated with the same one does nothing. */
  readonly startId?: string;
}

interface StartIds {
  readonly instanceId: string;
  readonly startId: string;
  readonly trace?: TraceContext;
}

const claimAttempts = 8;
const lateClaimMilliseconds = 2000;
const inUseCode = "instance-exists";

/** Whether this start may skip reading the history, and leave the check to its commit, which inserts the sentinel. */
export function expectsNoHistory({ notes }: Message): boolean {
  return notes?.replaces === "";
}

/** A Pending row holds all that its start needs. */
export async function startOf(hub: TaskHub, row: InstanceRow): Promise<ExecutionStarted> {
  return {
    type: "ExecutionStarted",
    timestamp: row.createdTime,
    name: row.name,
    version: row.version,
    input: await hub.instances.inputOf(row),
    instance: { InstanceId: row.instanceId, ExecutionId: row.executionId },
    tags: row.tags,
    trace: row.trace,
    scheduledStartTime: row.scheduledStartTime,
    generation: 0,
  };
}

/**
 * `replaces` is the execution id in the row that the sender saw. A purge changes it before deleting blobs,
 * among which may be this start's. The official client does not say what it saw.
 */
function mayReplace(
  row: InstanceRow | undefined,
  start: ExecutionStarted,
  replaces: string | undefined,
): boolean {
  if (!row) return !replaces;
  if (!hasEnded(row.runtimeStatus)) return false;
  return replaces === undefined
    ? Date.parse(row.createdTime) < Date.parse(start.timestamp)
    : row.executionId === replaces;
}

/**
 * Of several starts under one id, the one that gets the Pending row runs. Both the sender and the engine try,
 * since either can come first or crash. Gives the row if it is this start's, Pending or further on.
 */
export async function claimStart(
  hub: TaskHub,
  start: ExecutionStarted,
  replaces: string | undefined,
  seen: InstanceRow | undefined,
): Promise<InstanceRow | undefined> {
  const instanceId = start.instance.InstanceId;
  for (let attempt = 1, row = seen; ; attempt++) {
    if (row?.startId === startIdOf(start)) return row;
    if (!mayReplace(row, start, replaces)) return undefined;
    const input = await hub.payloads.store(instanceId, "input", start.input);
    const revision = nextRevision(hub.runtime.now(), row?.revision);
    try {
      return await hub.instances.put({ ...pendingState(start, revision), input }, row);
    } catch (error) {
      if (!(error instanceof WriteConflictError) || attempt === claimAttempts) throw error;
    }
    row = await hub.instances.get(instanceId);
    // A write that landed can come back as a conflict, and then its blob is in use.
    if (!sameText(row?.input, input)) await hub.payloads.remove(blobsIn(input));
  }
}

function idInUse(instanceId: string, why: string): RespoolError {
  return conflict(
    inUseCode,
    `An instance "${instanceId}" exists, and ${why}.`,
    "Choose another id, or wait for it to end, or terminate it.",
  );
}

/** The row, if a start may replace it or has done so. History decides: the row may be stale either way. */
async function replaceableRow(
  hub: TaskHub,
  instanceId: string,
  seen: InstanceRow,
  startId: string,
): Promise<InstanceRow | undefined> {
  const wasLate = !hasEnded(seen.runtimeStatus) && (await removeLateWrites(hub, instanceId));
  const { changed } = await publishStatus(hub, instanceId);
  const row = changed || wasLate ? await hub.instances.get(instanceId) : seen;
  if (row?.startId === startId) return row;
  if (row && !hasEnded(row.runtimeStatus)) throw idInUse(instanceId, `is ${row.runtimeStatus}`);
  if (isHeld(await hub.histories.sentinel(instanceId)))
    throw idInUse(instanceId, "is being rewound or purged");
  return row;
}

function checkStartTime(startAt: Date | undefined): void {
  const year = startAt?.getUTCFullYear();
  if (year === undefined || (year >= 1601 && year <= 9999)) return;
  throw invalid(
    "invalid-start-time",
    "The start time is not a date from the year 1601 to 9999.",
    "Correct it, or leave it out to start now.",
  );
}

/** Gives the instance id. Throws a conflict if that is in use. */
export async function startInstance(hub: TaskHub, request: StartRequest): Promise<string> {
  const { startId = hub.runtime.newId(), instanceId = derivedId(startId, "instance") } = request;
  checkNewInstanceId(instanceId);
  checkPayloadSize("The input", request.input);
  checkStartTime(request.startAt);
  const instance = { InstanceId: instanceId, ExecutionId: startId };
  return inSenderSpan(orchestrationSpan("create_orchestration", { ...request, instance }), (span) =>
    sendStart(hub, request, { instanceId, startId, trace: span.context }),
  );
}

async function sendStart(hub: TaskHub, request: StartRequest, ids: StartIds): Promise<string> {
  const { instanceId, startId } = ids;
  try {
    // What took the row may have been a purge, which leaves the id free.
    if (await tryStart(hub, request, ids)) return instanceId;
    if (await tryStart(hub, { ...request, instanceId, startId }, ids)) return instanceId;
    throw idInUse(instanceId, "was started at the same moment");
  } catch (error) {
    const refused = error instanceof RespoolError && error.code === inUseCode;
    if (!refused || !(await hasRun(hub, instanceId, startId))) throw error;
    return instanceId;
  }
}

/** The row may already be that of a later start, while History is still this one's. */
async function hasRun(hub: TaskHub, instanceId: string, startId: string): Promise<boolean> {
  const start = await hub.histories.start(instanceId);
  return (start !== undefined && startIdOf(start) === startId) || hasReceipt(hub, instanceId, startId);
}

async function hasReceipt(hub: TaskHub, instanceId: string, startId: string): Promise<boolean> {
  return hub.kind === "own" && hub.receipts.has(instanceId, startId);
}

/**
 * An insert is guarded only by there being no row, and that is so again after a purge. While this one was on
 * its way, its start may have run and been purged, or its message been dropped for a start that has.
 */
async function confirmLateClaim(hub: TaskHub, row: InstanceRow, outgoing: OutgoingMessage): Promise<void> {
  if (hub.kind !== "own" || row.runtimeStatus !== "Pending") return;
  if (await hasReceipt(hub, row.instanceId, row.startId)) await hub.instances.remove(row);
  else await hub.queues.sendAll([outgoing]);
}

/**
 * False if the row changed under it. The message goes first: a crash then leaves a start that runs, never a
 * Pending row that waits for ever.
 */
async function tryStart(
  hub: TaskHub,
  request: StartRequest,
  { instanceId, startId, trace }: StartIds,
): Promise<boolean> {
  const { runtime } = hub;
  const began = runtime.now().getTime();
  // Storage knows nothing of ids that were made just now.
  const isNew = request.instanceId === undefined && request.startId === undefined;
  const seen = isNew ? undefined : await hub.instances.get(instanceId);
  if (seen?.startId === startId) return true;
  const row = seen && (await replaceableRow(hub, instanceId, seen, startId));
  if (row?.startId === startId) return true;
  if (request.startId !== undefined && (await hasReceipt(hub, instanceId, startId))) return true;

  const start: ExecutionStarted = {
    type: "ExecutionStarted",
    timestamp: runtime.now().toISOString(),
    name: request.name,
    version: request.version ?? "",
    input: request.input ?? "null",
    instance: { InstanceId: instanceId, ExecutionId: startId },
    tags: request.tags,
    trace,
    scheduledStartTime: request.startAt?.toISOString(),
    generation: 0,
  };
  // Once the message is out, a refusal of the row would come too late.
  hub.instances.check({ ...pendingState(start, 0), input: undefined });
  const replaces = row?.executionId ?? "";
  const message = {
    id: runtime.newId(),
    instanceId,
    executionId: startId,
    event: start,
    notes: { replaces },
  };
  await hub.queues.send(message, request.startAt);
  const claimed = await claimStart(hub, start, replaces, row);
  if (!claimed) {
    // Its message must not run after a later purge.
    if (hub.kind === "own") await hub.receipts.keep(instanceId, [refusalId(message.id)]);
    return false;
  }
  if (!row && runtime.now().getTime() - began > lateClaimMilliseconds) {
    // Under the first message's id it would pass for a redelivery, and send the first activities again.
    const again = { ...message, id: runtime.newId() };
    await confirmLateClaim(hub, claimed, { message: again, dueAt: request.startAt });
  }
  return true;
}

/**
 * Checks an id some time after its purge. A Pending row that is no purged start's can have landed late too,
 * after its message was dropped for the instance that was then purged. So its start is sent again.
 */
export async function recheckPurged(hub: TaskHub, instanceId: string): Promise<void> {
  while (await removeLateWrites(hub, instanceId));
  const row = await hub.instances.get(instanceId);
  if (row?.runtimeStatus !== "Pending") return;
  const message = { id: hub.runtime.newId(), instanceId, executionId: row.executionId };
  const event = await startOf(hub, row);
  // No row has this execution id, so the message can run this row's start and cannot claim another.
  await hub.queues.send(
    { ...message, event, notes: { replaces: message.id } },
    new Date(row.scheduledStartTime ?? 0),
  );
}

/** The receipt of a start's message whose sender was refused. The same start may be sent again, and then win. */
export function refusalId(messageId: string): string {
  return `refused-${messageId}`;
}
