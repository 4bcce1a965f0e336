import type { DigestEvent, InstanceStatus } from "../../api/replies/instances.js";
import { RespoolError } from "../../util/errors.js";
import type { HistoryEvent } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { unknownInstance } from "../unknown-instance.js";
import { digestOf } from "./history-digest.js";
import { loadForShow } from "./history-page.js";
import { orAddress, pageCharacters, valueOf } from "./reply-values.js";

export interface StatusOptions {
  readonly showInput?: boolean;
  readonly showHistory?: boolean;
  readonly showHistoryOutput?: boolean;
}

const readAttempts = 4;
const mostDigestCharacters = 4 * pageCharacters;

function wholeSeconds(time: string): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}

type Texts = readonly (string | undefined)[];

/** The engine deletes a blob once the row has moved on from it, so a missing one is a reason to read again. */
async function loadRow(
  hub: TaskHub,
  seen: InstanceRow,
  showInput: boolean,
): Promise<{ row: InstanceRow; texts: Texts }> {
  for (let row = seen, attempt = 1; ; attempt++) {
    const reads = [
      showInput ? hub.instances.inputOf(row) : Promise.resolve(undefined),
      hub.payloads.read(row.customStatus),
      hub.payloads.read(row.output),
    ];
    const whole = (await Promise.allSettled(reads)).every(({ status }) => status === "fulfilled");
    const newer = whole || attempt === readAttempts ? undefined : await hub.instances.get(row.instanceId);
    if (!newer || newer.etag === row.etag) {
      return { row, texts: await Promise.all(reads.map((read) => orAddress(hub, read))) };
    }
    row = newer;
  }
}

/** The row's status object, and the size of its values. */
export async function describeRow(
  hub: TaskHub,
  seen: InstanceRow,
  showInput: boolean,
): Promise<{ status: InstanceStatus; characters: number }> {
  const { row, texts } = await loadRow(hub, seen, showInput);
  const [input = null, customStatus = null, output = null] = texts.map(valueOf);
  const status = {
    name: row.name,
    instanceId: row.instanceId,
    ...(row.version !== "" && { version: row.version }),
    runtimeStatus: row.runtimeStatus,
    input,
    customStatus,
    output,
    createdTime: wholeSeconds(row.createdTime),
    lastUpdatedTime: wholeSeconds(row.lastUpdatedTime),
    ...(row.completedTime !== undefined && { completedTime: wholeSeconds(row.completedTime) }),
  };
  return { status, characters: texts.reduce((sum, text) => sum + (text?.length ?? 0), 0) };
}

async function digest(hub: TaskHub, instanceId: string, options: StatusOptions): Promise<DigestEvent[]> {
  const { showInput = true, showHistoryOutput = false } = options;
  const hidden = [...(showInput ? [] : ["Input"]), ...(showHistoryOutput ? [] : ["Result"])];
  const events: HistoryEvent[] = [];
  let characters = 0;
  for (const stored of (await hub.histories.read(instanceId))?.events ?? []) {
    const loaded = await loadForShow(hub, stored, hidden);
    events.push(loaded.event);
    characters += loaded.characters;
    if (characters <= mostDigestCharacters) continue;
    throw new RespoolError(
      "too-large",
      "history-too-large",
      `The large values in the history of "${instanceId}" come to over ${mostDigestCharacters} characters.`,
      "Read it in pages from instances/{id}/history, or set showInput and showHistoryOutput to false.",
    );
  }
  return digestOf(events, hidden);
}

/** What the Instances row says, stale or not, as with the official API. Throws if there is no row. */
export async function getStatus(
  hub: TaskHub,
  instanceId: string,
  options: StatusOptions = {},
): Promise<InstanceStatus> {
  const row = await hub.instances.get(instanceId);
  if (!row) throw unknownInstance(hub, instanceId);
  const { status } = await describeRow(hub, row, options.showInput ?? true);
  if (!options.showHistory || row.runtimeStatus === "Pending") return status;
  return { ...status, historyEvents: await digest(hub, instanceId, options) };
}
