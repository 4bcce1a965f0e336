import { findingKinds } from "../../api/finding-kinds.js";
import { diagnosisSchema, repairPlanSchema } from "../../api/replies/diagnosis.js";
import { scanSchema } from "../../api/replies/scans.js";
import { jobReplies, operationAccepted, operationReplies, scanAccepted } from "../jobs.js";
import { checkVersion, versionField } from "../request/expected-version.js";
import { choice, fields, list, wholeNumber } from "../request/fields.js";
import { checkedFilter, filterBody } from "../request/filter.js";
import { eitherReason, reasonField } from "../request/reason.js";
import { dryRun, pollingQuery, tuningFields } from "../request/shared-fields.js";
import { ok, param, route } from "../route.js";
import { checkWritable } from "../services.js";

const kind = choice(findingKinds);
const graceSeconds = wholeNumber(0, 30 * 86_400)
  .optional()
  .describe("Anything younger is work in flight.");

export const diagnosisRoutes = [
  route({
    name: "respool_diagnose",
    method: "GET",
    route: "instances/{instanceId}/diagnosis",
    group: "read",
    summary: "What is wrong with an instance, and what it is waiting for.",
    query: { graceSeconds },
    replies: { 200: diagnosisSchema },
    handle: async (call) =>
      ok(await call.services.repairs.diagnose(call.hub, param(call, "instanceId"), call.query)),
  }),
  route({
    name: "respool_repair",
    method: "POST",
    route: "instances/{instanceId}/repair",
    group: "repair",
    summary: "Repairs what the diagnosis finds.",
    query: { ...reasonField, ...pollingQuery },
    body: fields({
      kinds: list(kind).optional().describe("By default, every kind whose repair deletes nothing."),
      graceSeconds,
      dryRun,
      ...reasonField,
      ...versionField,
    }),
    replies: operationReplies(repairPlanSchema),
    async handle(call) {
      const { hub, services } = call;
      const instanceId = param(call, "instanceId");
      const { dryRun, expectedVersion, ...options } = call.body;
      const request = { ...options, reason: eitherReason(call) };
      if (dryRun) return ok({ plan: await services.repairs.plan(hub, instanceId, request) });
      checkWritable(hub);
      return operationAccepted(call, async (origin) => {
        await checkVersion(call, expectedVersion);
        return services.repairs.repair(hub, instanceId, request, origin);
      });
    },
  }),
  route({
    name: "respool_sweep",
    method: "POST",
    route: "sweeps",
    group: "repair",
    summary: "Diagnoses a whole hub, and repairs the kinds that fix names.",
    query: { ...reasonField, ...pollingQuery },
    body: fields({
      kinds: list(kind).optional().describe("By default, all that need no pass over History or blobs."),
      filter: filterBody.optional(),
      fix: list(kind, { mayBeEmpty: true }).optional(),
      maxRepairs: wholeNumber(0, 1_000_000).optional(),
      graceSeconds,
      dryRun,
      ...reasonField,
      ...tuningFields,
    }),
    replies: jobReplies(scanSchema),
    handle(call) {
      const { hub, services, body, caller } = call;
      const request = { ...body, filter: checkedFilter(body.filter ?? {}), reason: eitherReason(call) };
      if (body.fix?.length && !body.dryRun) checkWritable(hub);
      return scanAccepted(call, (id) => services.sweeps.start(hub, request, { id, caller }));
    },
  }),
];
