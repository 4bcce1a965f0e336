import { z } from "zod";
import { runtimeStatuses } from "../../history/events.js";
import { openObject, type TypeOf } from "./common.js";

const rowSchema = openObject({
  index: z.int(),
  type: z.string(),
  taskId: z.int().optional(),
  name: z.string().optional().describe("Of the event, or of the activity or child that the row is about."),
});
export type RowSummary = TypeOf<typeof rowSchema>;

const pointSchema = openObject({
  index: z.int().describe("The first row that is not part of the kept past."),
  description: z.string(),
});
export type Point = TypeOf<typeof pointSchema>;

const rerunSchema = openObject({
  type: z.enum(["activity", "child", "timer", "entity"]),
  name: z.string().describe("For an entity, the operation, or else lock or release."),
  taskId: z.int(),
  instanceId: z.string().optional().describe("Of an entity, or of a child that keeps its instance."),
  dueAt: z.string().optional().describe("Of a timer that keeps its row."),
});
export type Rerun = TypeOf<typeof rerunSchema>;

const wordsSchema = openObject({ keeps: z.string(), drops: z.string(), runsAgain: z.string() });
export type PlanWords = TypeOf<typeof wordsSchema>;

const instancePlanSchema = openObject({
  instanceId: z.string(),
  name: z.string(),
  runtimeStatus: z.enum(runtimeStatuses),
  version: z.string().describe("Of the history that the plan was made from."),
  point: pointSchema,
  discarded: z.array(rowSchema),
  kept: z.array(rowSchema).describe("The results and events after the point that stay."),
  rerun: z.array(rerunSchema).describe("What is issued at once. Later steps run as the code reaches them."),
  replayed: z.boolean().describe("Whether this app ran the orchestrator against the new history."),
  inWords: wordsSchema.optional().describe("The same for a person to read. Older journals lack it."),
  amendments: z
    .array(z.string())
    .optional()
    .describe("In words: a supplied outcome, a new input, a suspension."),
  inputDiffers: z
    .array(rowSchema)
    .optional()
    .describe("The calls that stay as they were made, though the corrected input would have changed them."),
});
export type InstancePlan = TypeOf<typeof instancePlanSchema>;

const warningSchema = openObject({
  code: z.enum([
    "side-effects",
    "work-in-flight",
    "entity-calls-repeat",
    "lock-taken-again",
    "lock-released",
    "events-dropped",
    "point-moved",
    "point-guessed",
    "no-cause",
    "ends-again",
    "input-differs",
    "may-retry",
    "not-replayed",
    "missing-blob",
    "stays-suspended",
    "suspension-lifted",
    "timer-fires-at-once",
    "retries-unlinked",
    "child-missing",
    "child-ended",
    "child-replaced",
    "child-reports-again",
    "parent-missing",
    "parent-moved-on",
    "parent-not-undone",
    "not-taken-back",
    "needs-force",
  ]),
  instanceId: z.string(),
  message: z.string(),
});
export type Warning = TypeOf<typeof warningSchema>;
export type WarningCode = Warning["code"];

/** Holds names and ids, never payloads. */
export const rewindPlanSchema = openObject({
  instances: z.array(instancePlanSchema).describe("The instance that was asked for comes first."),
  warnings: z.array(warningSchema),
}).meta({ id: "RewindPlan" });
export type RewindPlan = TypeOf<typeof rewindPlanSchema>;

/** One result of a bulk rewind or undo. */
export const bulkOutcomeSchema = openObject({
  instanceId: z.string(),
  outcome: z.enum(["planned", "rewound", "undone", "skipped", "failed"]),
  operationId: z.string().optional(),
  undoes: z.string().optional().describe("In a bulk undo, the rewind that it takes back."),
  code: z.string().optional().describe("Why it was skipped, or failed."),
  message: z.string().optional(),
  point: pointSchema.optional(),
  amendments: z.array(z.string()).optional(),
  warnings: z.array(warningSchema).optional(),
}).meta({ id: "BulkOutcome" });
export type BulkOutcome = TypeOf<typeof bulkOutcomeSchema>;
