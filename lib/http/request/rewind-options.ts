import { z } from "zod";
import type { EveryRewindField, RewindTarget } from "../../api/rewind-options.js";
import { invalid } from "../../util/errors.js";
import { jsonLine } from "../../util/json.js";
import {
  choice,
  exactText,
  fields,
  flag,
  isRecord,
  lenient,
  parseFields,
  time,
  trimmedText,
  wholeNumber,
} from "./fields.js";
import type { Shape, Values } from "./fields.js";
import { reasonField } from "./reason.js";
import { dryRun } from "./shared-fields.js";

const mostRows = 2 ** 31 - 1;
const longestError = 4000;

const words = ["failure", "start", "end"] as const;
const word = choice(words);
const byIndex = { index: wholeNumber(0, mostRows) };
const byActivity = {
  activity: trimmedText(),
  occurrence: wholeNumber(1, mostRows).optional().describe("From 1. The default is the last."),
};
const byTime = { time };
const anyPoint = fields(z.object({ ...byIndex, ...byActivity, ...byTime }).partial().shape);

/** A union's own error would list every way in which every branch failed, so the branch is chosen first. */
const target = lenient(z.union([word, fields(byIndex), fields(byActivity), fields(byTime)]), (value) => {
  const named = typeof value === "string" && words.find((known) => known === value.trim().toLowerCase());
  if (named) return named;
  const point = isRecord(value) ? parseFields(anyPoint, value, "") : {};
  if (["index", "activity", "activity,occurrence", "time"].includes(Object.keys(point).join())) return point;
  throw invalid(
    "invalid-value",
    "must name one point.",
    'Use "failure", "start", "end", {"index": 12}, {"activity": "charge", "occurrence": 1} or {"time": "…"}.',
  );
});

const sendersStopped = flag
  .optional()
  .describe("On an attached hub: nothing signals the family until its old work has ended.");

/** What a rewind of one instance and a bulk rewind share. */
export const rewindFields = {
  ...reasonField,
  to: target.optional().describe("Go back to just before this. The default is the failure."),
  keepResults: flag.optional().describe("Keep later successes of earlier tasks. True by default."),
  keepEvents: flag.optional().describe("Keep all external events after the point, or none."),
  timers: choice(["restart", "keep"]).optional().describe("Whether an overdue timer runs its length again."),
  children: choice(["resume", "restart"]).optional(),
  result: z
    .unknown()
    .optional()
    .describe("Any JSON value, null included: the result of the task at the point."),
  error: exactText(longestError).optional().describe("In place of result: the message of that task's error."),
  input: z.unknown().optional().describe("Any JSON value: the instance's corrected input."),
  suspended: flag.optional().describe("Arrive Suspended, and run nothing until resumed."),
  force: flag.optional().describe("Needed if the instance has not ended, or an ancestor is not Failed."),
  sendersStopped,
  dryRun,
} satisfies EveryRewindField & Shape;

export const undoFields = {
  ...reasonField,
  force: flag.optional().describe("Also discard what has been recorded since."),
  sendersStopped,
  dryRun,
};

/** Those of `rewindFields` that hold a value of the user's. */
export const rewindPayloads = ["result", "input"];

/** The fields whose form in a request is not their form inside. */
export function rewindValues({ to, result, error, input }: Values<typeof rewindFields>): {
  to: RewindTarget | undefined;
  result: string | undefined;
  input: string | undefined;
} {
  if (result !== undefined && error !== undefined)
    throw invalid(
      "invalid-value",
      "The body has both result and error.",
      "Give one of them. A result of null counts.",
    );
  const textOf = (value: unknown): string | undefined => (value === undefined ? undefined : jsonLine(value));
  return {
    to: typeof to === "object" && "time" in to ? { time: new Date(to.time) } : to,
    result: textOf(result),
    input: textOf(input),
  };
}
