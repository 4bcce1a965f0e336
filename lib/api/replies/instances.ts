import { z } from "zod";
import { runtimeStatuses } from "../../history/events.js";
import { openObject, type TypeOf } from "./common.js";

/** An event as the official status route shows it, with fields in PascalCase. */
const digestEventSchema = z.looseObject({ EventType: z.string(), Timestamp: z.string() });
export type DigestEvent = TypeOf<typeof digestEventSchema>;

/** The official status object. */
export const statusSchema = z
  .strictObject({
    name: z.string(),
    instanceId: z.string(),
    version: z.string().optional(),
    runtimeStatus: z.enum(runtimeStatuses),
    input: z.unknown(),
    customStatus: z.unknown(),
    output: z.unknown(),
    createdTime: z.iso.datetime(),
    lastUpdatedTime: z.iso.datetime(),
    completedTime: z.iso.datetime().optional().describe("Once it has ended. Not in the official object."),
    historyEvents: z.array(digestEventSchema).optional(),
  })
  .meta({ id: "InstanceStatus" });
export type InstanceStatus = TypeOf<typeof statusSchema>;

/** An event also has the other fields of its type. `input` and `result` are values, and not JSON text. */
const shownEventSchema = openObject({
  index: z.int(),
  type: z.string(),
  timestamp: z.string(),
  name: z.string().optional().describe("On a result, that of the activity or child."),
  taskId: z.int().optional(),
  instanceId: z.string().optional(),
  status: z.string().optional(),
  parent: openObject({ OrchestrationInstance: openObject({ InstanceId: z.string() }) }).optional(),
  input: z.unknown().optional(),
  result: z.unknown().optional(),
  reason: z.string().optional(),
  details: z.string().optional(),
  failure: openObject({ ErrorType: z.string(), ErrorMessage: z.string() }).optional(),
  supplied: z.string().optional().describe("An operator supplied this outcome, for this reason."),
  fireAt: z.string().optional(),
  dueAt: z.string().optional(),
  data: z.string().optional(),
  missingBlob: z.string().optional().describe("A large value of this event is lost."),
});
export type ShownEvent = TypeOf<typeof shownEventSchema>;

/** All pages show the history as it stood at the first. */
export const historySchema = z.strictObject({
  executionId: z.string(),
  version: z.string().describe("For a rewind's expectedVersion."),
  events: z.array(shownEventSchema),
  continuationToken: z.string().optional(),
});
export type HistoryPage = TypeOf<typeof historySchema>;

export const historyRowSchema = z.strictObject({ executionId: z.string(), event: shownEventSchema });
export type HistoryRow = TypeOf<typeof historyRowSchema>;

/** The official links object. */
export const linksSchema = z
  .strictObject({
    id: z.string(),
    statusQueryGetUri: z.string(),
    sendEventPostUri: z.string(),
    terminatePostUri: z.string(),
    rewindPostUri: z.string(),
    purgeHistoryDeleteUri: z.string(),
    restartPostUri: z.string(),
    suspendPostUri: z.string(),
    resumePostUri: z.string(),
  })
  .meta({ id: "ManagementLinks" });
export type ManagementLinks = TypeOf<typeof linksSchema>;

/** An instance that a recursive purge or terminate may have missed, or whose children it may have missed. */
const mayRemainSchema = z.strictObject({ instanceId: z.string(), message: z.string() });
export type MayRemain = TypeOf<typeof mayRemainSchema>;

/** The list is left out when it is empty, so that the reply is the official one. */
export const missedSchema = z.strictObject({
  mayRemain: z
    .array(mayRemainSchema)
    .optional()
    .describe(
      "Descendants that a recursive request may have missed, and why. At most 100 are named. A terminate with none has no body.",
    ),
});
export type Missed = TypeOf<typeof missedSchema>;

export const descendantsSchema = z.strictObject({
  descendants: z.array(
    z.strictObject({
      instanceId: z.string(),
      parentId: z.string(),
      runtimeStatus: z.enum(runtimeStatuses).optional(),
    }),
  ),
  more: z.boolean().describe("There are too many to list them all."),
  ...missedSchema.shape,
});
export type DescendantList = TypeOf<typeof descendantsSchema>;

export const purgeCountSchema = z.strictObject({ instancesDeleted: z.int(), ...missedSchema.shape });
export type PurgeCount = TypeOf<typeof purgeCountSchema>;

/** It has no payloads, which a key for repairs alone should not show. */
const statusSummarySchema = z.strictObject({
  runtimeStatus: z.enum(runtimeStatuses),
  executionId: z.string(),
  lastUpdatedTime: z.string(),
  completedTime: z.string().optional(),
});

export const replaySchema = z.strictObject({
  changed: z.boolean().describe("Whether the status was wrong. After a dry run it still is."),
  replayed: z.boolean().describe("Whether this app has the orchestrator, and ran it."),
  mismatch: z.string().optional().describe("Where the code no longer fits the history."),
  before: statusSummarySchema.nullable(),
  after: statusSummarySchema.nullable(),
});
export type ReplayOutcome = TypeOf<typeof replaySchema>;
