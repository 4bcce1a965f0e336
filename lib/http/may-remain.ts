import { z } from "zod";

export const mayRemainField = {
  mayRemain: z
    .array(z.strictObject({ instanceId: z.string(), message: z.string() }))
    .optional()
    .describe(
      "Descendants that a recursive request may have missed, and why. At most 100 are named. A terminate with none has no body.",
    ),
};
