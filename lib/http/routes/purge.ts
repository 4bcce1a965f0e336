import { z } from "zod";
import { purgeCountSchema } from "../../api/replies/instances.js";
import { scanSchema } from "../../api/replies/scans.js";
import type { PurgeResult } from "../../instances/purge/purge.js";
import { unknownInstance } from "../../instances/unknown-instance.js";
import { RespoolError } from "../../util/errors.js";
import { jobReplies, jobReply, scanAccepted, type JobCall } from "../jobs.js";
import { checkVersion, versionField } from "../request/expected-version.js";
import { fields, flag } from "../request/fields.js";
import { checkedFilter, filterQuery } from "../request/filter.js";
import { dryRun, pollingQuery } from "../request/shared-fields.js";
import { ok, param, route, type Reply } from "../route.js";
import { checkWritable } from "../services.js";

const purgeQuery = { recursive: flag.optional().describe("Also every descendant."), ...pollingQuery };

const purgeScanSchema = z.intersection(scanSchema, purgeCountSchema.loose());
const replies = { ...jobReplies(purgeScanSchema), 200: z.union([purgeCountSchema, purgeScanSchema]) };

/** A purge that is too long for one request goes on as a scan, whose count adds to the request's own. */
async function purged(
  call: JobCall,
  purge: () => Promise<PurgeResult>,
  nothing: RespoolError,
): Promise<Reply> {
  checkWritable(call.hub);
  const { instancesDeleted, scanId, ...missed } = await call.once(async () => {
    const { scan, ...result } = await purge();
    if (result.instancesDeleted === 0 && !scan) throw nothing;
    return { ...result, scanId: scan?.id };
  });
  if (scanId === undefined) return ok({ instancesDeleted, ...missed });
  const read = async (): Promise<{ id: string; state: string; instancesDeleted: number }> => {
    const scan = await call.services.scans.status(scanId);
    return { ...scan, ...missed, instancesDeleted: instancesDeleted + (scan.counters.instancesDeleted ?? 0) };
  };
  return jobReply(call, "scans", read, { started: true });
}

export const purgeRoutes = [
  route({
    name: "respool_purge_instance",
    method: "DELETE",
    route: "instances/{instanceId}",
    group: "destroy",
    summary: "Deletes an instance's history, status, blobs and journals, even if it has not ended.",
    query: { ...purgeQuery, ...versionField },
    replies,
    handle(call) {
      const { hub, services, query } = call;
      const instanceId = param(call, "instanceId");
      const purge = async (): Promise<PurgeResult> => {
        await checkVersion(call, query.expectedVersion);
        return services.purges.purgeOne(hub, instanceId, query);
      };
      return purged(call, purge, unknownInstance(hub, instanceId));
    },
  }),
  route({
    name: "respool_purge_instances",
    method: "DELETE",
    route: "instances",
    group: "destroy",
    summary: "Deletes the ended instances that match. createdTimeFrom is required.",
    query: { ...filterQuery, ...purgeQuery },
    replies,
    handle(call) {
      const { hub, services, query } = call;
      const filter = checkedFilter(
        Object.fromEntries(Object.entries(query).filter(([name]) => name in filterQuery)),
      );
      const nothing = new RespoolError(
        "missing",
        "nothing-matched",
        `No ended instance of hub ${hub.alias} matches the filter.`,
        "If some should, try the same filter on GET instances.",
      );
      return purged(call, () => services.purges.purgeBy(hub, filter, query), nothing);
    },
  }),
  route({
    name: "respool_retention",
    method: "POST",
    route: "retention",
    group: "destroy",
    summary: "Purges now the families that RESPOOL_RETENTION says have expired.",
    query: pollingQuery,
    body: fields({ dryRun }),
    replies: jobReplies(scanSchema),
    handle(call) {
      const { dryRun = false } = call.body;
      if (!dryRun) checkWritable(call.hub);
      return scanAccepted(call, (id) => call.services.retention.start(call.hub, dryRun, id));
    },
  }),
];
