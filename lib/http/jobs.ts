// Operations and scans are both jobs: accepted at once, and polled to their end.
import type { z } from "zod";
import { exactText, whole } from "./request/fields.js";
import type { Values } from "./request/fields.js";
import { httpLimits } from "./limits.js";
import { withQuery } from "./links.js";
import { pollUntil } from "./polling.js";
import type { pollingQuery } from "./polling.js";
import type { Call, Reply } from "./route.js";

export interface Job {
  readonly id: string;
  readonly state: string;
}

export type JobCall = Call<Values<typeof pollingQuery>>;
type Collection = "operations" | "scans";

export const pagingQuery = {
  top: whole(1, httpLimits.pageItems).optional().describe("The most items on a page."),
  continuationToken: exactText(8192)
    .optional()
    .describe("From the page before. Only its absence is the end."),
};

export function jobReplies(schema: z.ZodType): Record<number, z.ZodType> {
  return { 200: schema, 202: schema, 500: schema };
}

export function linked<J extends Job>(call: Call, collection: Collection, job: J): J & { statusUri: string } {
  return { ...job, statusUri: `${call.base}/${collection}/${job.id}` };
}

const hasEnded = ({ state }: Job): boolean => state !== "running" && state !== "stalled";

/** A call that starts a job answers 202 unless it was asked to wait, so that it has one kind of answer. */
export async function jobReply(
  call: JobCall,
  collection: Collection,
  read: () => Promise<Job>,
  { started = false } = {},
): Promise<Reply> {
  const { wait, returnInternalServerErrorOnFailure: strict } = call.query;
  const job = linked(call, collection, await pollUntil(call.services.runtime, wait ?? 0, read, hasEnded));
  if (hasEnded(job) && (!started || wait !== undefined)) {
    return { status: strict && job.state === "failed" ? 500 : 200, body: job };
  }
  const statusUri = withQuery(job.statusUri, {
    returnInternalServerErrorOnFailure: strict ? "true" : undefined,
  });
  const headers = { location: withQuery(statusUri, { code: call.code }), "retry-after": "2" };
  return { status: 202, headers, body: { ...job, statusUri } };
}
