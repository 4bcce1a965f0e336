import { z } from "zod";
import type { TypeOf } from "./common.js";

export const parkedSchema = z.strictObject({
  id: z.string(),
  queue: z.string(),
  reason: z.string(),
  instanceId: z.string().optional(),
  parkedTime: z.string(),
  /** It is base64, unless someone else wrote it. */
  body: z.string().describe("How the message begins, as it stood on the queue."),
});
export type ParkedMessage = TypeOf<typeof parkedSchema>;

export const resendSchema = z.strictObject({
  resent: z.array(z.string()),
  more: z.boolean().describe("The time ran out. Send a new request for the rest."),
});
export type ResendOutcome = TypeOf<typeof resendSchema>;
