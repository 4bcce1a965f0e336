import { z } from "zod";
import { forceReplay } from "../../engine/replay/forced-replay.js";
import { runtimeStatuses } from "../../history/events.js";
import type { InstanceState } from "../../history/projection.js";
import { fields } from "../fields.js";
import { dryRun } from "../rewind-fields.js";
import { param, route } from "../route.js";
import { checkWritable } from "../services.js";

const rowSchema = z
  .strictObject({
    runtimeStatus: z.enum(runtimeStatuses),
    executionId: z.string(),
    lastUpdatedTime: z.string(),
    completedTime: z.string().optional(),
  })
  .nullable();

const replaySchema = z.strictObject({
  changed: z.boolean().describe("Whether the status was wrong. After a dry run it still is."),
  replayed: z.boolean().describe("Whether this app has the orchestrator, and ran it."),
  mismatch: z.string().optional().describe("Where the code no longer fits the history."),
  before: rowSchema,
  after: rowSchema,
});

/** Without payloads, which a key for repairs alone should not show. */
function summaryOf(row: InstanceState | undefined): z.infer<typeof rowSchema> {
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
    const replay = async (): Promise<z.infer<typeof replaySchema>> => {
      const { changed, replayed, mismatch, before, after } = await forceReplay(
        hub,
        services.registry,
        param(call, "instanceId"),
        body,
      );
      return { changed, replayed, mismatch, before: summaryOf(before), after: summaryOf(after) };
    };
    if (body.dryRun) return { status: 200, body: await replay() };
    checkWritable(hub);
    return { status: 200, body: await call.once(replay) };
  },
});
