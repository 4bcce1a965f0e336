import { replaySchema, type ReplayOutcome } from "../../api/replies/instances.js";
import { forceReplay } from "../../engine/replay/forced-replay.js";
import type { InstanceState } from "../../history/projection.js";
import { fields } from "../request/fields.js";
import { dryRun } from "../request/shared-fields.js";
import { ok, param, route } from "../route.js";
import { checkWritable } from "../services.js";

function summaryOf(row: InstanceState | undefined): ReplayOutcome["before"] {
  if (!row) return null;
  const { runtimeStatus, executionId, lastUpdatedTime, completedTime } = row;
  return { runtimeStatus, executionId, lastUpdatedTime, completedTime };
}

export const replayRoute = route({
  name: "respool_replay",
  method: "POST",
  route: "instances/{instanceId}/replay",
  group: "repair",
  summary: "Rebuilds an instance's status from its history. Runs no activity.",
  body: fields({ dryRun }),
  replies: { 200: replaySchema },
  async handle(call) {
    const { hub, services, body } = call;
    const replay = async (): Promise<ReplayOutcome> => {
      const outcome = await forceReplay(hub, services.registry, param(call, "instanceId"), body);
      const { changed, replayed, mismatch, before, after } = outcome;
      return { changed, replayed, mismatch, before: summaryOf(before), after: summaryOf(after) };
    };
    if (body.dryRun) return ok(await replay());
    checkWritable(hub);
    return ok(await call.once(replay));
  },
});
