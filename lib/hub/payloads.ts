import { gunzipSync, gzipSync } from "node:zlib";
import { forAll } from "../util/concurrency.js";
import { RespoolError } from "../util/errors.js";
import type { Runtime } from "../util/runtime.js";
import type { HistoryEvent } from "../history/events.js";
import type { StoredText } from "../history/projection.js";
import type { Container } from "../storage/ports.js";
import { layouts, type Fields } from "./tables/columns.js";
import { cellOf, fieldOf } from "./tables/event-rows.js";
import { keyOf, rowKeyOf } from "./names.js";

/** Longer text goes to a blob, as with the official runtime. */
export const longestCellText = 30_720;
export const mostPayloadBytes = 16 * 1024 * 1024;

export function checkPayloadSize(what: string, text: string | undefined): void {
  if (text === undefined || text.length * 3 <= mostPayloadBytes) return;
  const bytes = Buffer.byteLength(text);
  if (bytes <= mostPayloadBytes) return;
  throw new RespoolError(
    "too-large",
    "payload-too-large",
    `${what} takes ${bytes} bytes as JSON; the limit is ${mostPayloadBytes} (16 MiB).`,
    "Store the data in a blob of your own and pass its name.",
  );
}

export class MissingBlobError extends RespoolError {
  constructor(readonly blob: string) {
    super(
      "conflict",
      "missing-blob",
      `The blob "${blob}" holds a large value of this instance, and is missing.`,
      "Restore the blob, or rewind to before the row that needs it; the diagnosis names that row.",
    );
  }
}

export function blobsOf(events: Iterable<HistoryEvent>): string[] {
  return Array.from(events).flatMap((event) => Object.values(event.blobs ?? {}));
}

export function blobsIn(...values: readonly (StoredText | undefined)[]): string[] {
  return values.flatMap((value) => (typeof value === "object" ? [value.blob] : []));
}

/** Values too large for a row or a message: gzip of UTF-8 text, under the instance's id. */
export class Payloads {
  constructor(
    readonly container: Container,
    private readonly runtime: Runtime,
  ) {}

  async put(blob: string, text: string): Promise<void> {
    await this.container.put(blob, gzipSync(text));
  }

  async get(blob: string): Promise<string> {
    const content = await this.container.get(blob);
    if (!content) throw new MissingBlobError(blob);
    return gunzipSync(content).toString();
  }

  async read(value: StoredText | undefined): Promise<string | undefined> {
    return typeof value === "object" ? this.get(value.blob) : value;
  }

  /** A name that no other write uses, so deleting it can never hurt a competing writer. */
  newName(instanceId: string, purpose: string): string {
    return `${keyOf(instanceId)}/${purpose}-${this.runtime.newId()}.json.gz`;
  }

  /** The text itself if a row can hold it, or else its new blob. */
  async store(
    instanceId: string,
    purpose: string,
    text: string | undefined,
  ): Promise<StoredText | undefined> {
    if (text === undefined || text.length <= longestCellText) return text;
    const blob = this.newName(instanceId, purpose);
    await this.put(blob, text);
    return { blob };
  }

  /** Uploads the event's large values. The event that comes back still holds them, and names their blobs. */
  async moveOut<E extends HistoryEvent>(instanceId: string, index: number, event: E): Promise<E> {
    const { moved, texts } = this.planMoveOut(instanceId, index, event);
    for (const [blob, text] of texts) await this.put(blob, text);
    return moved;
  }

  /** The same without the uploads: `texts` has what each new blob must hold. */
  planMoveOut<E extends HistoryEvent>(
    instanceId: string,
    index: number,
    event: E,
  ): { moved: E; texts: [blob: string, text: string][] } {
    let moved = event;
    const texts: [string, string][] = [];
    for (const column of layouts[event.type].columns) {
      const cell = cellOf(event, column);
      if (typeof cell !== "string" || cell.length <= longestCellText || event.blobs?.[column.name]) continue;
      const salt = this.runtime.newId().slice(0, 8);
      const blob = `${keyOf(instanceId)}/history-${rowKeyOf(index)}-${event.type}-${salt}-${column.name}.json.gz`;
      texts.push([blob, cell]);
      moved = { ...moved, blobs: { ...moved.blobs, [column.name]: blob } };
    }
    return { moved, texts };
  }

  /** The event with its large values. Throws `MissingBlobError`. */
  async load<E extends HistoryEvent>(event: E): Promise<E> {
    let loaded = event;
    for (const column of event.blobs ? layouts[event.type].columns : []) {
      const blob = event.blobs?.[column.name];
      if (blob === undefined || (event as unknown as Fields)[column.field]) continue;
      loaded = { ...loaded, [column.field]: fieldOf({ [column.name]: await this.get(blob) }, column) };
    }
    return loaded;
  }

  async loadAll(events: readonly HistoryEvent[]): Promise<HistoryEvent[]> {
    const loaded = [...events];
    const large = [...events.entries()].filter(([, event]) => event.blobs);
    await forAll(large, async ([index, event]) => (loaded[index] = await this.load(event)), 8);
    return loaded;
  }

  async remove(blobs: Iterable<string>): Promise<void> {
    await forAll(blobs, (blob) => this.container.delete(blob));
  }
}
