import { z } from "zod";
import { runtimeStatuses } from "../../history/events.js";
import { findingKinds } from "../finding-kinds.js";
import { openObject, type TypeOf } from "./common.js";

const findingSchema = openObject({
  kind: z.enum(findingKinds),
  instanceId: z.string().optional().describe("Left out of a sweep's findings about a whole hub."),
  /** A queue cannot be searched, so work that is slow and work that is lost can look alike. */
  certainty: z.enum(["certain", "suspected"]),
  message: z.string(),
  evidence: z.record(z.string(), z.unknown()).describe("Names, ids and times. Never a payload."),
  remedy: z.string(),
}).meta({ id: "Finding" });
export type Finding = TypeOf<typeof findingSchema>;

/** One thing that an instance needs before it can go on. */
const waitSchema = openObject({
  type: z.enum(["activity", "timer", "child", "event", "entity", "start", "resume", "version"]),
  name: z.string().optional(),
  taskId: z.int().optional(),
  instanceId: z.string().optional().describe("Of the child or the entity."),
  lockedBy: z.string().optional().describe("The instance whose lock on that entity it waits behind."),
  raisedAs: z
    .string()
    .optional()
    .describe("An event that came, but whose name differs in letter case or spaces."),
  since: z.string().optional(),
  dueTime: z.string().optional(),
});
export type Wait = TypeOf<typeof waitSchema>;

const lockSchema = openObject({
  entityId: z.string(),
  lockedBy: z.string(),
  holderStatus: z.enum(runtimeStatuses).optional().describe("Left out if the holder does not exist."),
  waiting: z
    .array(openObject({ instanceId: z.string().optional(), name: z.string() }))
    .describe("The first requests that wait, by sender and operation. A client's has no instanceId."),
  queueSize: z.int(),
});
export type Lock = TypeOf<typeof lockSchema>;

export const diagnosisSchema = z.strictObject({
  instanceId: z.string(),
  findings: z.array(findingSchema),
  waitingFor: z.array(waitSchema),
  moreWaits: z.int().optional().describe("How many more waits there are than waitingFor lists."),
  locks: z
    .array(lockSchema)
    .optional()
    .describe("The lock on this entity, or those that this instance waits behind."),
});
export type Diagnosis = TypeOf<typeof diagnosisSchema>;

const fixSchema = z.union([
  openObject({ action: z.enum(["rewrite-status", "send-start", "wake", "finish-purge"]) }),
  // `reschedule` blanks the tasks' rows, so that the orchestrator asks again with the real inputs.
  openObject({
    action: z.enum(["send-tasks", "reschedule", "send-child-results"]),
    taskIds: z.array(z.int()),
  }),
  openObject({ action: z.literal("delete-blobs"), blobs: z.array(z.string()) }),
  openObject({ action: z.literal("release-lock"), entityId: z.string() }),
]);
export type Fix = TypeOf<typeof fixSchema>;

const plannedRepairSchema = findingSchema.pick({ kind: true, certainty: true, message: true }).and(fixSchema);
export type PlannedRepair = TypeOf<typeof plannedRepairSchema>;

export const repairPlanSchema = openObject({
  instanceId: z.string(),
  repairs: z.array(plannedRepairSchema),
  skipped: z
    .array(openObject({ kind: findingSchema.shape.kind, reason: z.string() }))
    .describe("The findings that stay, and why."),
}).meta({ id: "RepairPlan" });
export type RepairPlan = TypeOf<typeof repairPlanSchema>;

const sweepRepairSchema = openObject({
  outcome: z.enum(["planned", "repaired", "not-needed", "skipped", "failed"]),
  operationId: z.string().optional(),
  reason: z.string().optional(),
});
export type SweepRepair = TypeOf<typeof sweepRepairSchema>;

export const sweepResultSchema = findingSchema
  .extend({
    taskHub: z.string(),
    repair: sweepRepairSchema.optional().describe("Only on a kind that the sweep was asked to fix."),
  })
  .meta({ id: "SweepResult" });
export type SweepResult = TypeOf<typeof sweepResultSchema>;
