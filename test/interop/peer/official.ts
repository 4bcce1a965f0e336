/** What the official clients say. */
import type { Json } from "./program.js";

export type OfficialRuntimeStatus =
  "Pending" | "Running" | "Suspended" | "ContinuedAsNew" | "Completed" | "Failed" | "Terminated" | "Canceled";

/** From the peer's own kind of client. Payloads are parsed, and one that is not JSON stays text. */
export interface OfficialStatus {
  name: string;
  instanceId: string;
  runtimeStatus: OfficialRuntimeStatus;
  createdTime: string;
  lastUpdatedTime: string;
  input: Json;
  output: Json;
  customStatus: Json;
  /** The extension's condensed history, when asked for. */
  historyEvents?: Record<string, Json>[] | null;
}

/** The storage provider's `OrchestrationState`, with payloads as stored. */
export type OfficialState = Record<string, Json>;

/** The storage provider's `HistoryEvent`. `EventType` is the enum's number. */
export type OfficialEvent = { EventType: number; EventId: number; Timestamp: string } & Record<string, Json>;
