import { z } from "zod";
import { scanLimits, scanRequestSchema } from "../../scan/types.js";
import { httpLimits } from "../limits.js";
import { choice, exactText, flag, numeric, wholeNumber } from "./fields.js";

export const dryRun = flag.optional().describe("Give the plan, and write nothing.");

export const pagingQuery = {
  top: wholeNumber(1, httpLimits.pageItems).optional().describe("The most items on a page."),
  continuationToken: exactText(8192)
    .optional()
    .describe("From the page before. Only its absence is the end."),
};

export const pollingQuery = {
  wait: numeric(z.number().min(0).max(httpLimits.waitSeconds))
    .optional()
    .describe("Seconds to wait for the end before answering."),
  returnInternalServerErrorOnFailure: flag.optional().describe("Answer 500 in place of 200 if it failed."),
};

/** What every kind of scan takes. */
export const tuningFields = {
  strategy: choice(["parallel", "serial"]).optional(),
  maxParallelism: wholeNumber(1, scanLimits.parallelism).optional(),
  maxRequestsPerSecond: numeric(scanRequestSchema.shape.maxRequestsPerSecond.unwrap()).optional(),
};
