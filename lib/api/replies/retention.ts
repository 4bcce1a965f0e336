import { z } from "zod";
import { openObject, type TypeOf } from "./common.js";

/** One result of a retention job. */
export const retentionResultSchema = openObject({
  instanceId: z.string().describe("The family's root."),
  expired: z.int().optional().describe("In a dry run: how many instances would go."),
  kept: z.string().optional().describe("Why the family stays, such as live, recent or held."),
  because: z.string().optional().describe("The member that keeps it."),
}).meta({ id: "RetentionResult" });
export type RetentionResult = TypeOf<typeof retentionResultSchema>;
