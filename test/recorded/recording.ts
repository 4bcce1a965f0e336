import { readFileSync, writeFileSync } from "node:fs";
import type { Row } from "../../lib/storage/ports.js";
import type { OfficialEvent, OfficialState, OfficialStatus } from "../interop/peer/official.js";

/**
 * What the official runtime wrote to Azurite, and what its own client said of it. `npm run record` makes the
 * files afresh. "old-settings" is the plain runtime with blob leases, base64 messages and serialized exceptions.
 */
export const recordingNames = ["plain", "extension", "old-settings"] as const;
export type RecordingName = (typeof recordingNames)[number];

export interface RecordedInstance {
  id: string;
  instanceRow: Row;
  /** In key order, with leftover rows and the sentinel. */
  historyRows: Row[];
  /** An entity has no `status`. */
  client: { status?: OfficialStatus; state?: OfficialState; history: OfficialEvent[] };
}

export interface RecordedPartitions {
  rows: Row[];
  /** From the containers of partition leases and of the app lease. */
  blobs: { container: string; name: string; leased: boolean; metadata: object; text: string }[];
}

export interface Recording {
  versions: Record<string, string>;
  hub: string;
  partitionCount: number;
  instances: RecordedInstance[];
  /** The container of large messages: each blob's bytes, which are gzip, in base64. */
  blobs: Record<string, string>;
  /** The first message of each shape, as stored. */
  messages: { queue: string; body: string }[];
  partitions: { running: RecordedPartitions; stopped: RecordedPartitions };
}

/** Too large for a column or a message. In the files, a short mark stands for it. */
export const largeText = "Größe ✓ 😀 ".repeat(4000);
const largeMark = "<large text>";

const fileOf = (name: RecordingName) => new URL(`${name}.json`, import.meta.url);

export function readRecords<T>(file: URL): T {
  return JSON.parse(readFileSync(file, "utf8").replaceAll(largeMark, largeText));
}

export function writeRecords(file: URL, records: object): void {
  const oneRecordALine = JSON.stringify(records).replace(
    /(?<=[[,])(?=\{")|(?="(client|state|blobs)":)/g,
    "\n",
  );
  writeFileSync(file, `${oneRecordALine.replaceAll(largeText, largeMark)}\n`);
}

export function loadRecording(name: RecordingName): Recording {
  return readRecords(fileOf(name));
}

export function saveRecording(name: RecordingName, recording: Recording): void {
  writeRecords(fileOf(name), recording);
}

/** The 2.x storage provider writes plain JSON, and 1.x base64. */
export function jsonOfMessage(body: string) {
  return JSON.parse(body.startsWith("{") ? body : Buffer.from(body, "base64").toString());
}
