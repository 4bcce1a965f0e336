import { z } from "zod";
import { openObject, type TypeOf } from "./common.js";

const outcome = z.enum(["open", "succeeded", "failed", "terminated", "abandoned"]);

const attemptSchema = openObject({
  index: z.int().describe("The row of the call."),
  resultIndex: z.int().optional(),
  startTime: z.string(),
  endTime: z.string().optional(),
  outcome,
  error: z.string().optional(),
  instanceId: z.string().optional().describe("Of a child, or an entity."),
});
export type Attempt = TypeOf<typeof attemptSchema>;

const stepSchema = openObject({
  type: z.enum(["start", "activity", "child", "timer", "entity", "event", "suspend", "resume", "end"]),
  name: z.string().optional().describe("For an entity, the operation. For the end, the status."),
  ...attemptSchema.shape,
  index: z.int().describe("Its first row, by which a rewind can name it."),
  outcome: outcome
    .optional()
    .describe('Of the last attempt. "abandoned" has no result, and is no longer awaited.'),
  error: z.string().optional().describe("In short. The history has the whole of one that is not discarded."),
  attempts: z.array(attemptSchema).optional().describe("Only if there are several."),
  taskId: z.int().optional(),
  dueTime: z.string().optional().describe("Of a timer."),
  reason: z.string().optional().describe("Of a terminate, a suspend or a resume."),
  supplied: z.string().optional().describe("An operator supplied the outcome, for this reason."),
  discardedBy: z.string().optional().describe("The id of the operation that discarded it."),
  failure: z.unknown().optional().describe("The whole error of a discarded step, with its stack."),
}).meta({ id: "Step" });
export type Step = TypeOf<typeof stepSchema>;

const changeSchema = openObject({
  id: z.string(),
  kind: z.string(),
  reason: z.string(),
  caller: z.string().optional(),
  createdTime: z.string(),
  amendments: z.array(z.string()).optional(),
});
export type HistoryChange = TypeOf<typeof changeSchema>;

/** It holds no payloads. Each step names its rows in the history, which has them. */
export const stepsSchema = z.strictObject({
  executionId: z.string(),
  version: z.string().describe("For a rewind's expectedVersion."),
  steps: z.array(stepSchema).describe("In the order in which they began."),
  operations: z.array(changeSchema).describe("Those that rewrote this history, oldest first."),
  unexplainedRows: z.int().describe("Discarded rows that the journal no longer has."),
});
export type Steps = TypeOf<typeof stepsSchema>;
