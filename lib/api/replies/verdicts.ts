import { z } from "zod";
import { openObject, type TypeOf } from "./common.js";

/** Whether one instance's history fits some code. */
export const verdictSchema = openObject({
  instanceId: z.string(),
  name: z.string(),
  outcome: z
    .enum([
      "fits",
      "mismatch",
      "throws",
      "no-orchestrator",
      "version-fails",
      "version-waits",
      "gone",
      "unchecked",
    ])
    .describe("An instance that is gone has ended or been purged since it was listed."),
  row: z
    .int()
    .optional()
    .describe("The first row that the code does not account for, or after which it throws."),
  message: z.string().optional(),
}).meta({ id: "Verdict" });
export type Verdict = TypeOf<typeof verdictSchema>;
