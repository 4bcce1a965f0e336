import { z } from "zod";
import { openObject, type TypeOf } from "./common.js";

/** One result of a triage. */
export const failureGroupSchema = openObject({
  signature: z
    .string()
    .optional()
    .describe("For a filter. A last group without one counts the rare causes that did not fit."),
  name: z.string().describe("The orchestrator in which the failure began."),
  task: z.string().optional().describe("What failed there. Left out if the orchestrator itself threw."),
  message: z.string().describe("The error, with * in place of ids, numbers and times."),
  count: z.int().describe("Parents that failed because of a child count too."),
  firstTime: z.string(),
  lastTime: z.string(),
  examples: z.array(z.string()).describe("A few instance ids."),
}).meta({ id: "FailureGroup" });
export type FailureGroup = TypeOf<typeof failureGroupSchema>;
