import { pageSchema } from "../../api/replies/common.js";
import { operationSchema } from "../../api/replies/operations.js";
import { rewindPlanSchema } from "../../api/replies/rewinds.js";
import type { TaskHub } from "../../hub/hub.js";
import { RespoolError } from "../../util/errors.js";
import { jobReplies, jobReply, linked, operationAccepted, operationReplies } from "../jobs.js";
import { exactText, fields, trimmedText } from "../request/fields.js";
import { eitherReason, reasonField, requiredReason } from "../request/reason.js";
import { versionField } from "../request/expected-version.js";
import { rewindFields, rewindPayloads, rewindValues, undoFields } from "../request/rewind-options.js";
import { pagingQuery, pollingQuery } from "../request/shared-fields.js";
import { ok, param, route, type Call } from "../route.js";
import { checkWritable } from "../services.js";

/** An undo takes its hub from the operation. A request that names another hub probably has the wrong id. */
export function checkUndoable({ hub, hubNamed }: Call, changed: TaskHub, dryRun = false): void {
  if (hubNamed && hub !== changed) {
    const message = `That operation was of hub ${changed.alias}, and the request names ${hub.alias}.`;
    throw new RespoolError("conflict", "other-hub", message, "Check the id, or leave taskHub out.");
  }
  if (!dryRun) checkWritable(changed);
}

export const operationRoutes = [
  route({
    name: "respool_rewind",
    method: "POST",
    route: "instances/{instanceId}/rewind",
    group: "repair",
    summary: "Takes an instance and its family back to a point, from which they run on.",
    query: { ...reasonField, ...pollingQuery },
    body: fields(
      {
        ...rewindFields,
        ...versionField,
      },
      { payloads: rewindPayloads },
    ),
    payloadFields: rewindPayloads,
    replies: operationReplies(rewindPlanSchema),
    async handle(call) {
      const { hub } = call;
      const { operations } = call.services;
      const instanceId = param(call, "instanceId");
      const { dryRun, ...options } = call.body;
      const request = { ...options, ...rewindValues(options), reason: requiredReason(call) };
      if (dryRun) return ok({ plan: await operations.planRewind(hub, instanceId, request) });
      checkWritable(hub);
      return operationAccepted(call, (origin) => operations.rewind(hub, instanceId, request, origin));
    },
  }),
  route({
    name: "respool_undo",
    method: "POST",
    route: "operations/{operationId}/undo",
    group: "repair",
    summary: "Puts back the rows that an operation rewrote.",
    query: { ...reasonField, ...pollingQuery },
    body: fields({ ...undoFields, ...versionField }),
    replies: operationReplies(rewindPlanSchema),
    async handle(call) {
      const { operations } = call.services;
      const id = param(call, "operationId");
      const { dryRun, force, sendersStopped, expectedVersion } = call.body;
      const request = { force, sendersStopped, expectedVersion, reason: eitherReason(call) };
      checkUndoable(call, await operations.hubToUndo(id), dryRun);
      if (dryRun) return ok({ plan: await operations.planUndo(id, request) });
      return operationAccepted(call, (origin) => operations.undo(id, request, origin));
    },
  }),
  route({
    name: "respool_list_operations",
    method: "GET",
    route: "operations",
    group: "read",
    summary: "A hub's rewinds, undos and repairs, newest first.",
    query: {
      instanceId: exactText().optional().describe("Only those that changed it."),
      scanId: trimmedText().optional().describe("Only those of this sweep or bulk job."),
      ...pagingQuery,
    },
    replies: { 200: pageSchema("operations", operationSchema) },
    async handle(call) {
      const page = await call.services.operations.list(call.hub, call.query);
      const operations = page.operations.map((operation) => linked(call, "operations", operation));
      return ok({ ...page, operations });
    },
  }),
  route({
    name: "respool_get_operation",
    method: "GET",
    route: "operations/{operationId}",
    group: "read",
    summary: "An operation: 202 until it has ended, then 200.",
    query: pollingQuery,
    replies: jobReplies(operationSchema),
    handle: (call) =>
      jobReply(call, "operations", () => call.services.operations.get(param(call, "operationId"))),
  }),
];
