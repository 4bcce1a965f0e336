import { gunzipSync, gzipSync } from "node:zlib";
import { forAll } from "../../util/concurrency.js";
import { checkFormat } from "../../util/format-version.js";
import { derivedId } from "../../util/runtime.js";
import type { TaskHub } from "../../hub/hub.js";
import type { Container } from "../../storage/ports.js";
import { eachPage } from "../../storage/rows.js";
import type { ChildBackup, FamilyChange, HistorySwitch } from "../planning/change.js";
import type { Arrival } from "../transfer/plan-import.js";
import { operationsFormat } from "./records.js";

const blobsAtOnce = 8;

/** What an operation will do. It is stored under these names. */
export interface OperationWork extends Omit<FamilyChange, "plan" | "copies"> {
  readonly plan: unknown;
  /** As they are read back, these lack their rows, which only an undo needs: see `withRows`. */
  readonly copies?: readonly ChildBackup[];
  /** For a repair's step. */
  readonly data?: unknown;
  /** For an undo: the journal whose copies of blobs go back to the hub. */
  readonly restores?: string;
  /** For an import. */
  readonly arrivals?: readonly Arrival[];
}

/** The work without its rows, which lie in a folder for each instance so that a purge can take them. */
export interface Outline extends Omit<OperationWork, "switches" | "arrivals"> {
  readonly switched: readonly string[];
  readonly imported?: readonly string[];
}

export function outlineOf({ switches, copies, arrivals, ...rest }: OperationWork): Outline {
  return {
    ...rest,
    copies: copies?.map((backup) => ({ ...backup, before: undefined })),
    switched: switches.map(({ instanceId }) => instanceId),
    imported: arrivals?.map(({ instanceId }) => instanceId),
  };
}

/** Every instance that the operation holds, the topmost of the family first. */
export function instancesOf(instanceId: string, outline: Outline | undefined): string[] {
  const { switched = [], imported = [], ties = [], stops = [], copies = [] } = outline ?? {};
  const children = [...ties, ...stops, ...copies].map((child) => child.instanceId);
  return [...new Set([...switched, instanceId, ...imported, ...children])];
}

/** Folders start with their day, so that what a crash left without a record expires too. */
export function newFolder(now: Date, id: string): string {
  return `${now.toISOString().slice(0, 10)}/${id}`;
}

function folderOf(folder: string, instanceId: string): string {
  return `${folder}/${derivedId(instanceId)}`;
}

function rowsOf(folder: string, instanceId: string): string {
  return `${folderOf(folder, instanceId)}/rows`;
}

/** The journal container: plans, original rows, and copies of the blobs that those rows name. */
export class Journal {
  constructor(readonly container: Container) {}

  async write(folder: string, hub: TaskHub, work: OperationWork): Promise<void> {
    const parts = [...work.switches, ...(work.copies ?? [])];
    const blobs = parts.flatMap(({ instanceId, before }) =>
      (before?.blobs ?? []).map((blob) => ({ instanceId, blob })),
    );
    // The hub deletes an execution's blobs when it continues as new, and a sweep those that no row names.
    const copy = async ({ instanceId, blob }: (typeof blobs)[number]): Promise<void> => {
      const content = await hub.payloads.container.get(blob);
      if (content) await this.container.put(`${folderOf(folder, instanceId)}/${derivedId(blob)}`, content);
    };
    await forAll(blobs, copy, blobsAtOnce);
    await forAll([...parts, ...(work.arrivals ?? [])], (part) =>
      this.put(rowsOf(folder, part.instanceId), part),
    );
    await this.put(`${folder}/outline`, outlineOf(work));
  }

  outline(folder: string): Promise<Outline | undefined> {
    return this.get(`${folder}/outline`);
  }

  /** Nothing if any part of it has been removed. */
  async read(folder: string): Promise<OperationWork | undefined> {
    const outline = await this.outline(folder);
    if (!outline) return undefined;
    const { switched, imported = [], ...rest } = outline;
    const switches = await forAll(switched, (id) => this.get<HistorySwitch>(rowsOf(folder, id)));
    const arrivals = await forAll(imported, (id) => this.get<Arrival>(rowsOf(folder, id)));
    const isWhole =
      switches.every((part) => part !== undefined) && arrivals.every((part) => part !== undefined);
    return isWhole ? { ...rest, switches, arrivals } : undefined;
  }

  /** One instance's part. Nothing if the operation did not switch its history. */
  async switchOf(folder: string, instanceId: string): Promise<HistorySwitch | undefined> {
    const part = await this.get<HistorySwitch | ChildBackup>(rowsOf(folder, instanceId));
    return part && "rows" in part ? part : undefined;
  }

  /** Adds each backup's rows, unless a purge has removed them. */
  withRows(folder: string, backups: readonly ChildBackup[]): Promise<ChildBackup[]> {
    return forAll(
      backups,
      async (each) => (await this.get<ChildBackup>(rowsOf(folder, each.instanceId))) ?? each,
    );
  }

  /** Puts back the blobs that an instance had before the operation of `folder`. */
  async restoreBlobs(folder: string, hub: TaskHub, { instanceId, renamed }: HistorySwitch): Promise<void> {
    const change = await this.get<HistorySwitch | ChildBackup>(rowsOf(folder, instanceId));
    const restore = async (blob: string): Promise<void> => {
      const content = await this.container.get(`${folderOf(folder, instanceId)}/${derivedId(blob)}`);
      if (content) await hub.payloads.container.put(renamed?.[blob] ?? blob, content);
    };
    await forAll(change?.before?.blobs ?? [], restore, blobsAtOnce);
  }

  keepResult(folder: string, result: unknown): Promise<void> {
    return this.put(`${folder}/result`, result);
  }

  result(folder: string): Promise<unknown> {
    return this.get(`${folder}/result`);
  }

  async remove(folder: string, instanceId?: string): Promise<void> {
    const prefix = `${instanceId === undefined ? folder : folderOf(folder, instanceId)}/`;
    for await (const { blobs } of eachPage((continuation) => this.container.list(prefix, continuation))) {
      await forAll(blobs, ({ name }) => this.container.delete(name));
    }
  }

  /** One page of what was written before that day; the next call goes on. */
  async removeBefore(day: Date): Promise<void> {
    const { blobs } = await this.container.list("");
    const old = blobs.filter(({ name }) => name < newFolder(day, ""));
    await forAll(old, ({ name }) => this.container.delete(name));
  }

  private put(name: string, content: unknown): Promise<void> {
    const text = JSON.stringify({ format: operationsFormat, content });
    return this.container.put(`${name}.json.gz`, gzipSync(text, { level: 1 }));
  }

  private async get<T>(name: string): Promise<T | undefined> {
    const bytes = await this.container.get(`${name}.json.gz`);
    if (!bytes) return undefined;
    const { format, content } = JSON.parse(gunzipSync(bytes).toString()) as { format: number; content: T };
    checkFormat("This journal", format, operationsFormat);
    return content;
  }
}
