import { checkFormat } from "../../util/format-version.js";
import { blobOrText, type StoredText } from "../../history/projection.js";
import type { Cell, Cells, Row, StoredRow } from "../../storage/ports.js";
import { cellsOf, dateCell, numberIn, textIn, timeIn } from "../../storage/rows.js";
import { hubFormat, keyOf, sentinelKey } from "../names.js";

/** True only while Respool was the last to write: the official runtime merges, and leaves our columns stale. */
export interface Checkpoint {
  /** Rows from this index on are leftovers. */
  readonly length: number;
  readonly customStatus?: StoredText;
  /** The blob of events that continue-as-new has yet to write into this execution. */
  readonly backlog?: string;
  /** While an operation or a purge is rewriting the rows: its id, or `purgeHold`. Nothing may run them. */
  readonly heldBy?: string;
  /** Under a purge that chose the instance by it: the signature of its failure, which the hold hides. */
  readonly signature?: string;
  /** On an entity: the process that is running its operations. */
  readonly lease?: { readonly by: string; readonly until: string };
}

export const purgeHold = "purge";

/** The last row of a history. Its ETag guards every write to the other rows. */
export interface SentinelState {
  readonly executionId: string;
  readonly revision: number;
  /** Changes whenever existing rows are edited. While it and the execution id stay, rows are only appended. */
  readonly edition?: string;
  /** A stalled insert can put back a purged execution. This keeps a cache from taking it for the one that it knows. */
  readonly insertId?: string;
  /** Rises when a redelivered message takes back work that an activity function may be running inline. */
  readonly takeovers: number;
  readonly checkpoint?: Checkpoint;
}

export interface Sentinel extends SentinelState {
  readonly etag: string;
  readonly writtenAt: string;
  /** False between the batches of an official checkpoint, and while held. */
  readonly complete: boolean;
  /** Tells the writer of a commit that came back as a conflict whether it landed. */
  readonly commitId?: string;
}

export function isHeld(sentinel: SentinelState | undefined): boolean {
  return sentinel?.checkpoint?.heldBy !== undefined;
}

export function isHeldByPurge(sentinel: SentinelState | undefined): boolean {
  return sentinel?.checkpoint?.heldBy === purgeHold;
}

export function revisionCell(revision: number): Cell {
  return { type: "Int64", value: String(revision) };
}

export function revisionIn(cells: Cells): number {
  const cell = cells.RespoolRevision;
  return typeof cell === "object" ? Number(cell.value) : 0;
}

export function sentinelRow(instanceId: string, state: SentinelState, commitId: string, now: Date): Row {
  const { checkpoint } = state;
  const status = checkpoint?.customStatus;
  const cells = cellsOf({
    ExecutionId: state.executionId,
    IsCheckpointComplete: !isHeld(state),
    CheckpointCompletedTimestamp: dateCell(now),
    RespoolFormat: hubFormat,
    RespoolStamp: dateCell(now),
    RespoolCommitId: commitId,
    RespoolRevision: revisionCell(state.revision),
    RespoolEdition: state.edition,
    RespoolInsertId: state.insertId,
    RespoolTakeovers: state.takeovers,
    RespoolLength: checkpoint?.length,
    RespoolCustomStatus: typeof status === "string" ? status : undefined,
    RespoolCustomStatusFile: typeof status === "object" ? status.blob : undefined,
    RespoolBacklog: checkpoint?.backlog,
    RespoolHeldBy: checkpoint?.heldBy,
    RespoolSignature: checkpoint?.signature,
    RespoolLeasedBy: checkpoint?.lease?.by,
    RespoolLeasedUntil: checkpoint?.lease && dateCell(checkpoint.lease.until),
  });
  return { partitionKey: keyOf(instanceId), rowKey: sentinelKey, cells };
}

function checkpointIn(cells: Cells): Checkpoint | undefined {
  const length = numberIn(cells, "RespoolLength");
  const heldBy = textIn(cells, "RespoolHeldBy");
  const untouched =
    timeIn(cells, "RespoolStamp") === timeIn(cells, "CheckpointCompletedTimestamp") &&
    cells.IsCheckpointComplete === (heldBy === undefined);
  if (length === undefined || !untouched) return undefined;
  const customStatus = blobOrText(
    textIn(cells, "RespoolCustomStatusFile"),
    textIn(cells, "RespoolCustomStatus"),
  );
  const [by, until] = [textIn(cells, "RespoolLeasedBy"), timeIn(cells, "RespoolLeasedUntil")];
  const lease = by === undefined || until === undefined ? undefined : { by, until };
  const signature = textIn(cells, "RespoolSignature");
  return { length, customStatus, backlog: textIn(cells, "RespoolBacklog"), heldBy, signature, lease };
}

export function sentinelOf({ cells, etag, timestamp }: StoredRow): Sentinel {
  checkFormat("This history", numberIn(cells, "RespoolFormat"), hubFormat);
  return {
    etag,
    writtenAt: timestamp,
    executionId: textIn(cells, "ExecutionId") ?? "",
    complete: cells.IsCheckpointComplete !== false,
    commitId: textIn(cells, "RespoolCommitId"),
    revision: revisionIn(cells),
    edition: textIn(cells, "RespoolEdition"),
    insertId: textIn(cells, "RespoolInsertId"),
    takeovers: numberIn(cells, "RespoolTakeovers") ?? 0,
    checkpoint: checkpointIn(cells),
  };
}

/** Whether the rows that `earlier` stood for are still the first rows of the history. */
export function onlyGrew(earlier: SentinelState, later: SentinelState): boolean {
  return (
    earlier.executionId === later.executionId &&
    earlier.edition === later.edition &&
    earlier.insertId === later.insertId &&
    !isHeld(earlier) &&
    !isHeld(later)
  );
}

/** Whether it only grew, with Respool the last to write both times, so that both lengths can be trusted. */
export function onlyAppended(earlier: SentinelState, later: SentinelState): boolean {
  return earlier.checkpoint !== undefined && later.checkpoint !== undefined && onlyGrew(earlier, later);
}
