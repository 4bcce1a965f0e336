import { z } from "zod";
import { limits } from "../storage/limits.js";
import { isWellFormed, type KeyBounds } from "./ranges/key-range.js";

export const scanLimits = {
  defaultParallelism: 32,
  /** Filling a lane takes two of a transaction's 100 rows. */
  parallelism: 48,
  /** One follow-up, one result, or a scan's parameters, as JSON. */
  itemCharacters: 4 * 1024 * 1024,
  /** Follow-ups and results of one step together. */
  itemsInStep: 100_000,
  charactersInStep: 32 * 1024 * 1024,
  attempts: 5,
  stepSeconds: 600,
  keptDays: 30,
} as const;

const key = z.string().max(limits.keyUnits).refine(isWellFormed, "must not hold half of a surrogate pair");

/** The fields that every kind of scan takes. */
const scanTuningSchema = z.strictObject({
  strategy: z.enum(["parallel", "serial"]).optional(),
  maxParallelism: z.int().min(1).max(scanLimits.parallelism).optional(),
  maxRequestsPerSecond: z.number().min(1).max(20_000).optional(),
});

export const tableNameSchema = z
  .string()
  .trim()
  .regex(/^[A-Za-z][A-Za-z0-9]{2,62}$/, "must be 3 to 63 letters and digits, and start with a letter");

export const columnsSchema = z
  .array(
    z
      .string()
      .trim()
      .regex(/^[\p{L}_][\p{L}\p{N}_]{0,254}$/u, "must be a column's name"),
  )
  .max(limits.cellsInRow);

export const driverNameSchema = z.string().trim().min(1).max(128);

export const scanRequestSchema = scanTuningSchema.extend({
  table: tableNameSchema,
  driver: driverNameSchema,
  parameters: z.unknown().optional(),
  select: columnsSchema.optional(),
  prefix: key.optional(),
  lowerBound: key.optional(),
  upperBound: key.optional(),
});

export type ScanTuning = z.infer<typeof scanTuningSchema>;
export type ScanRequest = z.infer<typeof scanRequestSchema>;

export function tuningOf({ strategy, maxParallelism, maxRequestsPerSecond }: ScanTuning): ScanTuning {
  return { strategy, maxParallelism, maxRequestsPerSecond };
}

export type Labels = Readonly<Record<string, string | number | boolean>>;

/** Starts a `SystemDriver`, on any mixture of tables, follow-ups and an earlier scan's results. */
export interface SystemScanRequest extends ScanTuning {
  readonly driver: string;
  /** JSON. */
  readonly parameters?: unknown;
  /** `source` is the driver's own word for a table: it comes back in `open` and as `step.source`. */
  readonly tables?: readonly (KeyBounds & { readonly source: string })[];
  readonly followUps?: readonly unknown[];
  /** The id of a scan that has ended. Its results go to the driver's `earlierResults`. */
  readonly resultsOf?: string;
  /** A few short values, such as `taskHub`, shown as fields of the status. */
  readonly labels?: Labels;
}

export interface StartOptions {
  /** 1 to 64 letters, digits, `-` and `_`. The same request under it again gives the first scan. */
  readonly id?: string;
  /** What a repeated start must equal, in place of the request: for a request that holds the time. */
  readonly sameAs?: unknown;
}

export interface Paging {
  /** From 1 to 1,000. By default 100 scans, or 1,000 results. */
  readonly top?: number;
  readonly continuationToken?: string;
}
