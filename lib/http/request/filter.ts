import { runtimeStatuses } from "../../history/events.js";
import { signatureLength } from "../../instances/failures/root-cause.js";
import type { InstanceFilter } from "../../instances/list/filter.js";
import { invalid } from "../../util/errors.js";
import { choice, exactText, fields, list, time, trimmedText } from "./fields.js";

const signaturePattern = new RegExp(`^[0-9a-f]{${signatureLength}}$`);

/** In a query, commas separate the items of a list. An instance must match every field. */
export const filterQuery = {
  instanceIds: list(exactText()).optional(),
  instanceIdPrefix: exactText().optional(),
  name: trimmedText().optional().describe("The orchestrator's name."),
  runtimeStatus: list(choice(runtimeStatuses)).optional(),
  createdTimeFrom: time.optional(),
  createdTimeTo: time.optional(),
  completedTimeFrom: time.optional(),
  completedTimeTo: time.optional(),
  errorContains: exactText().optional().describe("Text in a Failed instance's error, in any letter case."),
  signature: trimmedText()
    .transform((text) => text.toLowerCase())
    .refine(
      (text) => signaturePattern.test(text),
      `must be the ${signatureLength} characters that a triage shows`,
    )
    .optional()
    .describe("Picks one group of a triage."),
};

/** In a body, text in place of the list of ids is one id, since an id can hold a comma. */
export const filterBody = fields(
  { ...filterQuery, instanceIds: list(exactText(), { commas: false }).optional() },
  { nulls: false },
);

/** A range that runs backwards matches nothing, and would pass for a job with nothing to do. */
export function checkedFilter(filter: InstanceFilter): InstanceFilter {
  for (const name of ["createdTime", "completedTime"] as const) {
    if (Date.parse(filter[`${name}From`] ?? "") > Date.parse(filter[`${name}To`] ?? "")) {
      throw invalid("invalid-value", `${name}From is after ${name}To.`, "Swap them.");
    }
  }
  return filter;
}
