import { unescape } from "node:querystring";
import { checkFormat } from "../../util/format-version.js";
import type { TraceContext } from "../../util/tracing.js";
import { runtimeStatuses, type Tags } from "../../history/events.js";
import { blobOrText, type InstanceState, type StoredText } from "../../history/projection.js";
import { checkRow } from "../../storage/checks.js";
import type { Row, StoredRow, Table } from "../../storage/ports.js";
import { cellsOf, dateCell, numberIn, textIn, timeIn } from "../../storage/rows.js";
import { parseMessage } from "../queues/messages.js";
import { hubFormat, instanceIdOf, keyOf } from "../names.js";
import type { Payloads } from "../payloads.js";
import { revisionCell, revisionIn } from "./sentinel.js";

export interface InstanceRow extends InstanceState {
  readonly etag: string;
  /** When storage last wrote the row, whatever its own times say. */
  readonly writtenAt: string;
}

function objectIn(text: string | undefined): unknown {
  return text?.startsWith("{") ? JSON.parse(text) : undefined;
}

/** The Instances table: one row an instance, for status queries. Replay never reads it. */
export class Instances {
  constructor(
    readonly table: Table,
    private readonly hubName: string,
    private readonly payloads: Payloads,
  ) {}

  async get(instanceId: string): Promise<InstanceRow | undefined> {
    const row = await this.table.get(keyOf(instanceId), "");
    return row && this.decode(row);
  }

  /** Writes only if the row is still `previous`. Throws `WriteConflictError`. */
  async put(state: InstanceState, previous: Pick<InstanceRow, "etag"> | undefined): Promise<InstanceRow> {
    const row = this.encode(state);
    const etag = await this.table.write(
      previous ? { kind: "replace", row, etag: previous.etag } : { kind: "insert", row },
    );
    return { ...state, etag, writtenAt: state.lastUpdatedTime };
  }

  /** Throws if storage would refuse the row. */
  check(state: InstanceState): void {
    checkRow(this.encode(state));
  }

  async remove(row: Pick<InstanceRow, "instanceId" | "etag">): Promise<void> {
    await this.table.delete({ partitionKey: keyOf(row.instanceId), rowKey: "" }, row.etag);
  }

  /** The input as JSON text. The official runtime may point at the whole start message instead of the value. */
  async inputOf({ input }: InstanceState): Promise<string | undefined> {
    const text = await this.payloads.read(input);
    if (
      text === undefined ||
      typeof input !== "object" ||
      !input.blob.endsWith("-ExecutionStarted.json.gz")
    ) {
      return text;
    }
    const { event } = parseMessage(JSON.parse(text));
    return event.type === "ExecutionStarted" ? event.input : undefined;
  }

  decode({ partitionKey, cells, etag, timestamp }: StoredRow): InstanceRow {
    checkFormat("This Instances row", numberIn(cells, "RespoolFormat"), hubFormat);
    const executionId = textIn(cells, "ExecutionId") ?? "";
    const inputBlob = textIn(cells, "InputBlobName");
    const input = this.storedText(partitionKey, textIn(cells, "Input"));
    return {
      instanceId: instanceIdOf(partitionKey),
      executionId,
      startId: textIn(cells, "RespoolStartId") ?? executionId,
      parentInstanceId: textIn(cells, "ParentInstanceId") || undefined,
      name: textIn(cells, "Name") ?? "",
      version: textIn(cells, "Version") ?? "",
      // A row whose first write was lost has no status; the official client reads that as Running too.
      runtimeStatus: runtimeStatuses.find((status) => status === cells.RuntimeStatus) ?? "Running",
      input: !input && inputBlob !== undefined ? { blob: inputBlob } : input,
      output: this.storedText(partitionKey, textIn(cells, "Output")),
      customStatus: blobOrText(textIn(cells, "RespoolCustomStatusFile"), textIn(cells, "CustomStatus")),
      createdTime: timeIn(cells, "CreatedTime") ?? timestamp,
      lastUpdatedTime: timeIn(cells, "LastUpdatedTime") ?? timestamp,
      completedTime: timeIn(cells, "CompletedTime"),
      scheduledStartTime: timeIn(cells, "ScheduledStartTime"),
      generation: numberIn(cells, "Generation"),
      tags: objectIn(textIn(cells, "Tags")) as Tags | undefined,
      trace: objectIn(textIn(cells, "RespoolTrace")) as TraceContext | undefined,
      revision: revisionIn(cells),
      etag,
      writtenAt: timestamp,
    };
  }

  private encode(state: InstanceState): Row {
    const { customStatus } = state;
    const cell = (value?: StoredText): string | undefined =>
      typeof value === "object" ? this.payloads.container.url(value.blob) : value;
    const cells = cellsOf({
      ExecutionId: state.executionId,
      ParentInstanceId: state.parentInstanceId ?? "",
      Name: state.name,
      Version: state.version,
      RuntimeStatus: state.runtimeStatus,
      Input: cell(state.input),
      Output: cell(state.output),
      // The official client has no large custom status, and parses this column as JSON.
      CustomStatus:
        typeof customStatus === "object" ? JSON.stringify(cell(customStatus)) : (customStatus ?? "null"),
      CreatedTime: dateCell(state.createdTime),
      LastUpdatedTime: dateCell(state.lastUpdatedTime),
      CompletedTime: state.completedTime && dateCell(state.completedTime),
      ScheduledStartTime: state.scheduledStartTime && dateCell(state.scheduledStartTime),
      Generation: state.generation,
      Tags: state.tags && JSON.stringify(state.tags),
      TaskHubName: this.hubName,
      RespoolFormat: hubFormat,
      RespoolRevision: revisionCell(state.revision),
      RespoolStartId: state.startId,
      RespoolTrace: state.trace && JSON.stringify(state.trace),
      RespoolCustomStatusFile: typeof customStatus === "object" ? customStatus.blob : undefined,
    });
    return { partitionKey: keyOf(state.instanceId), rowKey: "", cells };
  }

  /**
   * A large value is its blob's address. Only the path counts, and only under this instance: the host may
   * have changed, and a reason for terminating may be any text.
   */
  private storedText(partitionKey: string, text: string | undefined): StoredText | undefined {
    const path = new RegExp(`^https?://.*?/${this.payloads.container.name}/(\\S+\\.json\\.gz)$`).exec(
      text ?? "",
    );
    if (!path?.[1]) return text;
    const blob = unescape(path[1]);
    return [partitionKey, instanceIdOf(partitionKey)].some((id) => blob.startsWith(`${id}/`))
      ? { blob }
      : text;
  }
}
