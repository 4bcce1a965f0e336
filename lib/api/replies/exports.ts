import { z } from "zod";
import { runtimeStatuses } from "../../history/events.js";
import { openObject, type TypeOf } from "./common.js";

// A row is flat and its JSON stays text, so a tool that reads the file and writes it again loses no digit.
const rowSchema = z
  .record(z.string(), z.union([z.string(), z.int(), z.boolean()]))
  .describe("EventType, Timestamp, and that type's columns in the History table, with large values inline.");
export type ExportedRow = TypeOf<typeof rowSchema>;

const exportedInstanceSchema = z.strictObject({
  instanceId: z.string().min(1),
  runtimeStatus: z.enum(runtimeStatuses),
  customStatus: z.string().optional().describe("As JSON text."),
  history: z.array(rowSchema).min(1).describe("A Pending instance has only its start."),
});
export type ExportedInstance = TypeOf<typeof exportedInstanceSchema>;

export const exportSchema = z
  .strictObject({
    format: z.literal("respool-export"),
    formatVersion: z.int().min(1),
    taskHub: z.string().max(256),
    instanceId: z.string(),
    exportedTime: z.iso.datetime(),
    checksum: z
      .string()
      .describe('Of all the rest. Replace it with "edited" to import a file that you changed.'),
    warnings: z.array(z.string()).describe("What the file leaves out."),
    instances: z
      .array(exportedInstanceSchema)
      .min(1)
      .describe("The named one first, and parents before children."),
  })
  .meta({ id: "Export" });
export type ExportDocument = TypeOf<typeof exportSchema>;

const importWarningSchema = openObject({
  code: z.enum([
    "edited",
    "not-runnable",
    "parent-missing",
    "child-missing",
    "start-time-ignored",
    "entities-missing",
    "lock-not-held",
  ]),
  instanceId: z.string(),
  message: z.string(),
});
export type ImportWarning = TypeOf<typeof importWarningSchema>;

/** Holds names and ids, never payloads. */
export const importPlanSchema = openObject({
  source: openObject({ taskHub: z.string(), exportedTime: z.string() }),
  instances: z.array(
    openObject({
      instanceId: z.string(),
      name: z.string(),
      exportedStatus: z.enum(runtimeStatuses),
      runtimeStatus: z.enum(runtimeStatuses).describe("As it arrives."),
      rows: z.int(),
      rerun: z
        .array(openObject({ type: z.string(), name: z.string() }))
        .describe("Issued once it is resumed."),
    }),
  ),
  warnings: z.array(importWarningSchema),
}).meta({ id: "ImportPlan" });
export type ImportPlan = TypeOf<typeof importPlanSchema>;
