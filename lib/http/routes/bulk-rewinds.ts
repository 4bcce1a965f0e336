import { z } from "zod";
import { scanSchema } from "../../api/replies/scans.js";
import { invalid } from "../../util/errors.js";
import { jobReplies, scanAccepted } from "../jobs.js";
import { fields, numeric, trimmedText, wholeNumber } from "../request/fields.js";
import { checkedFilter, filterBody } from "../request/filter.js";
import { eitherReason, reasonField, requiredReason } from "../request/reason.js";
import { rewindFields, rewindPayloads, rewindValues, undoFields } from "../request/rewind-options.js";
import { pollingQuery, tuningFields } from "../request/shared-fields.js";
import { param, route, type Call } from "../route.js";
import { checkWritable } from "../services.js";
import { checkUndoable } from "./operations.js";

const perSecond = numeric(z.number().min(0.01).max(10_000)).optional().describe("Families a second.");

/** Among several hubs, a forgotten parameter must not pick one for thousands of rewinds. */
function checkHubNamed({ hubNamed, services: { hubs } }: Call): void {
  if (hubNamed || hubs.all.length === 1) return;
  const aliases = hubs.all.map(({ alias }) => alias).join(", ");
  throw invalid("hub-required", "A bulk rewind must name its hub.", `Add ?taskHub= with one of ${aliases}.`);
}

export const bulkRewindRoutes = [
  route({
    name: "respool_bulk_rewind",
    method: "POST",
    route: "rewinds",
    group: "repair",
    summary: "Rewinds the instances that a filter matches, or that a dry run planned.",
    query: { ...reasonField, ...pollingQuery },
    body: fields(
      {
        filter: filterBody.optional(),
        fromScan: trimmedText().optional().describe("A dry run's id, in place of filter."),
        maxInstances: wholeNumber(1, 10_000_000).optional(),
        perSecond,
        ...rewindFields,
        ...tuningFields,
      },
      { payloads: rewindPayloads },
    ),
    payloadFields: rewindPayloads,
    replies: jobReplies(scanSchema),
    handle(call) {
      const { hub, services, body, caller } = call;
      checkHubNamed(call);
      const filter = body.filter && checkedFilter(body.filter);
      const request = { ...body, filter, ...rewindValues(body), reason: requiredReason(call) };
      if (!body.dryRun) checkWritable(hub);
      return scanAccepted(call, (id) => services.bulk.rewind(hub, request, { id, caller }));
    },
  }),
  route({
    name: "respool_bulk_undo",
    method: "POST",
    route: "scans/{scanId}/undo",
    group: "repair",
    summary: "Undoes the operations of a bulk rewind.",
    query: { ...reasonField, ...pollingQuery },
    body: fields({ ...undoFields, perSecond, ...tuningFields }),
    replies: jobReplies(scanSchema),
    async handle(call) {
      const { services, body, caller } = call;
      const scanId = param(call, "scanId");
      const request = { ...body, reason: eitherReason(call) };
      checkUndoable(call, await services.bulk.hubOf(scanId), body.dryRun);
      return scanAccepted(call, (id) => services.bulk.undo(scanId, request, { id, caller }));
    },
  }),
];
