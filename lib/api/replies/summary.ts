import { z } from "zod";
import { runtimeStatuses } from "../../history/events.js";
import { diagnosisSchema } from "./diagnosis.js";
import { openObject, type TypeOf } from "./common.js";

const briefSchema = openObject({
  instanceId: z.string(),
  name: z.string(),
  runtimeStatus: z.enum(runtimeStatuses),
  createdTime: z.string(),
  completedTime: z.string().optional(),
  error: z.string().optional().describe("Of a Failed instance, in short."),
});
export type BriefInstance = TypeOf<typeof briefSchema>;

export const listOrders = ["newest", "oldest", "id"] as const;
export type ListOrder = (typeof listOrders)[number];

/** Of one stretch of the hub. A client adds the stretches up. */
export const summarySchema = z.strictObject({
  statuses: z.partialRecord(z.enum(runtimeStatuses), z.int()).describe("How many instances match."),
  failures: z.record(z.string(), z.int()).describe("How many of them failed in each minute."),
  instances: z.array(briefSchema).describe("The first matches in the order that was asked for."),
  lastId: z.string().optional().describe("The stretch reaches at least to this id."),
  continuationToken: z.string().optional(),
});
export type Summary = TypeOf<typeof summarySchema>;

export const queuesSchema = z.strictObject({
  queues: z.array(
    openObject({
      name: z.string(),
      approximateMessages: z.int().describe("Timers that are not due, and work in progress, count too."),
      waitingSince: z.string().optional().describe("Of the oldest message that a worker could take now."),
    }),
  ),
  findings: diagnosisSchema.shape.findings.describe("Those about the whole hub."),
});
export type Queues = TypeOf<typeof queuesSchema>;
