import { z } from "zod";
import { openObject, type TypeOf } from "./common.js";

const failureSchema = z.strictObject({
  stepId: z.string(),
  step: z.string().describe("The key range, or the start of the follow-up's JSON."),
  error: z.string(),
  attempts: z.int(),
});
export type ScanFailure = TypeOf<typeof failureSchema>;

export const scanSchema = openObject({
  id: z.string(),
  statusUri: z.string(),
  state: z.enum(["running", "stalled", "completed", "failed", "cancelled"]),
  driver: z.string(),
  strategy: z.enum(["parallel", "serial"]),
  maxParallelism: z.int(),
  maxRequestsPerSecond: z.number().optional(),
  rows: z.int(),
  /** Queries of the scanned tables and what the driver counted. The ledger's own are left out. */
  requests: z.int(),
  results: z.int().describe("A triage has fewer groups than this, since it counts them once in each step."),
  counters: z.record(z.string(), z.number()),
  createdTime: z.iso.datetime(),
  lastProgressTime: z.iso.datetime(),
  endedTime: z.iso.datetime().optional(),
  steps: z.strictObject({ open: z.int(), done: z.int(), failed: z.int() }),
  failures: z.array(failureSchema).describe("The first few failed steps."),
  queue: z
    .strictObject({ approximateMessages: z.int(), poisoned: z.int() })
    .describe("Of the queue that all scans share."),
  // The rest are labels, which a scan is given when it starts. It may have others too.
  table: z.string().optional().describe("Of a table scan."),
  taskHub: z.string().optional().describe("Of a sweep, a purge or a bulk job."),
  dryRun: z.boolean().optional(),
  undoes: z.string().optional().describe("Of a bulk undo: the scan that it takes back."),
  partial: z
    .boolean()
    .optional()
    .describe("The sweep or triage covers only some instances or kinds of finding."),
  graceSeconds: z.number().optional(),
}).meta({ id: "Scan" });

/** The route adds `statusUri`. */
export type ScanStatus = Omit<TypeOf<typeof scanSchema>, "statusUri">;
