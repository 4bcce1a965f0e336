import { z } from "zod";
import { pageSchema } from "../../api/replies/common.js";
import { sweepResultSchema } from "../../api/replies/diagnosis.js";
import { retentionResultSchema } from "../../api/replies/retention.js";
import { failureGroupSchema } from "../../api/replies/triage.js";
import { bulkOutcomeSchema } from "../../api/replies/rewinds.js";
import { scanSchema } from "../../api/replies/scans.js";
import { columnsSchema, scanRequestSchema, tableNameSchema } from "../../scan/types.js";
import { limits } from "../../storage/limits.js";
import { plainOf } from "../../util/json.js";
import { jobReplies, jobReply, linked, scanAccepted } from "../jobs.js";
import { fields, flag, fromText, list, parseFields, trimmedText } from "../request/fields.js";
import { pagingQuery, pollingQuery, tuningFields } from "../request/shared-fields.js";
import { ok, param, route, type Route } from "../route.js";

const tableName = fromText(tableNameSchema, (name) => name.trim());
const { prefix, lowerBound, upperBound } = scanRequestSchema.shape;

const scanBody = fields({
  table: tableName,
  driver: trimmedText(128).describe("count, copy, or a driver of this app."),
  parameters: z.unknown().optional().describe("For copy: {destination, overwrite?}."),
  select: list(columnsSchema.element, { mayBeEmpty: true })
    .refine((names) => names.length <= limits.cellsInRow, "names more columns than a row can have")
    .optional(),
  prefix: prefix.describe("Of the partition key."),
  lowerBound: lowerBound.describe("The least partition key."),
  upperBound: upperBound.describe("Partition keys from this one on are left out."),
  ...tuningFields,
});

const copyBody = z.object({ parameters: fields({ destination: tableName, overwrite: flag.optional() }) });

function control(action: "cancel" | "retry", summary: string): Route {
  return route({
    name: `respool_${action}_scan`,
    method: "POST",
    route: `scans/{scanId}/${action}`,
    group: "repair",
    summary,
    query: pollingQuery,
    replies: jobReplies(scanSchema),
    handle: (call) => scanAccepted(call, () => call.services.scans[action](param(call, "scanId"))),
  });
}

export const scanRoutes = [
  route({
    name: "respool_start_scan",
    method: "POST",
    route: "scans",
    group: "repair",
    summary: "Starts a scan of a table.",
    query: pollingQuery,
    body: scanBody,
    payloadFields: ["parameters"],
    replies: jobReplies(scanSchema),
    handle(call) {
      const { body } = call;
      const request =
        body.driver.toLowerCase() === "copy"
          ? { ...body, ...parseFields(copyBody, plainOf(body), "") }
          : body;
      return scanAccepted(call, (id) => call.services.scans.start(request, { id }));
    },
  }),
  route({
    name: "respool_list_scans",
    method: "GET",
    route: "scans",
    group: "read",
    summary: "Scans, sweeps and bulk jobs of every hub, newest first.",
    query: pagingQuery,
    replies: { 200: pageSchema("scans", scanSchema) },
    async handle(call) {
      const page = await call.services.scans.list(call.query);
      return ok({ ...page, scans: page.scans.map((scan) => linked(call, "scans", scan)) });
    },
  }),
  route({
    name: "respool_get_scan",
    method: "GET",
    route: "scans/{scanId}",
    group: "read",
    summary: "A scan: 202 until all its work has ended, then 200.",
    query: pollingQuery,
    replies: jobReplies(scanSchema),
    handle: (call) => jobReply(call, "scans", () => call.services.scans.status(param(call, "scanId"))),
  }),
  route({
    name: "respool_get_scan_results",
    method: "GET",
    route: "scans/{scanId}/results",
    group: "read",
    summary:
      "What a scan has emitted: findings, one outcome an instance, groups of failures, or a driver's own values.",
    query: pagingQuery,
    replies: {
      200: pageSchema(
        "results",
        z.union([
          sweepResultSchema,
          bulkOutcomeSchema,
          failureGroupSchema,
          retentionResultSchema,
          z.unknown(),
        ]),
      ),
    },
    handle: async (call) => ok(await call.services.scans.results(param(call, "scanId"), call.query)),
  }),
  control("cancel", "Cancels a scan. Steps that are running finish."),
  control("retry", "Runs a scan's failed steps again."),
];
