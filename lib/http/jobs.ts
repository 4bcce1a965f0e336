// Operations and scans are both jobs: accepted at once, and polled to their end.
import { z } from "zod";
import { jobHasEnded } from "../api/conventions.js";
import { operationSchema, type Operation } from "../api/replies/operations.js";
import type { Origin } from "../repair/operations/operation.js";
import { withQuery } from "./links.js";
import { pollUntil } from "./polling.js";
import type { Values } from "./request/fields.js";
import type { pollingQuery } from "./request/shared-fields.js";
import type { Call, Reply } from "./route.js";

interface Job {
  readonly id: string;
  readonly state: string;
}

export type JobCall = Call<Values<typeof pollingQuery>>;
type Collection = "operations" | "scans";

export function jobReplies(schema: z.ZodType): Record<number, z.ZodType> {
  return { 200: schema, 202: schema, 500: schema };
}

/** A dry run is answered with its plan alone. */
export function operationReplies(plan: z.ZodType): Record<number, z.ZodType> {
  return { ...jobReplies(operationSchema), 200: z.union([operationSchema, z.strictObject({ plan })]) };
}

export function linked<J extends Job>(call: Call, collection: Collection, job: J): J & { statusUri: string } {
  return { ...job, statusUri: `${call.base}/${collection}/${job.id}` };
}

/** A call that starts a job answers 202 unless it was asked to wait, even if the job has already ended. */
export async function jobReply(
  call: JobCall,
  collection: Collection,
  read: () => Promise<Job>,
  { started = false } = {},
): Promise<Reply> {
  const { wait, returnInternalServerErrorOnFailure: strict } = call.query;
  const job = linked(call, collection, await pollUntil(call.services.runtime, wait ?? 0, read, jobHasEnded));
  if (jobHasEnded(job) && (!started || wait !== undefined)) {
    return { status: strict && job.state === "failed" ? 500 : 200, body: job };
  }
  const statusUri = withQuery(job.statusUri, {
    returnInternalServerErrorOnFailure: strict ? "true" : undefined,
  });
  const headers = { location: withQuery(statusUri, { code: call.code }), "retry-after": "2" };
  return { status: 202, headers, body: { ...job, statusUri } };
}

/** Starts an operation once, and answers with it. */
export async function operationAccepted(
  call: JobCall,
  start: (origin: Origin) => Promise<Operation>,
): Promise<Reply> {
  const { caller, keyed, services } = call;
  // Without a key there is no id, and the journal recognizes a prompt repeat by itself.
  const { id } = await call.once(async (requestId) => ({
    id: (await start({ id: keyed ? requestId : undefined, caller })).id,
  }));
  return jobReply(call, "operations", () => services.operations.get(id), { started: true });
}

/** Starts or changes a scan once, and answers with that scan. */
export async function scanAccepted(
  call: JobCall,
  change: (id: string) => Promise<{ id: string }>,
): Promise<Reply> {
  const { id } = await call.once(async (requestId) => ({ id: (await change(requestId)).id }));
  return jobReply(call, "scans", () => call.services.scans.status(id), { started: true });
}
