import { z } from "zod";
import { linksSchema, statusSchema } from "../../api/replies/instances.js";
import { hasEnded } from "../../history/events.js";
import { checkNewInstanceId } from "../../hub/names.js";
import { restartInstance } from "../../instances/restart.js";
import { startInstance } from "../../instances/start.js";
import { invalid } from "../../util/errors.js";
import { httpLimits } from "../limits.js";
import { managementLinks, withQuery } from "../links.js";
import { checkVersion, versionField } from "../request/expected-version.js";
import { exactText, flag, numeric, time, type Values } from "../request/fields.js";
import { pollingQuery } from "../request/shared-fields.js";
import { ok, param, route, type Call, type Reply } from "../route.js";
import { checkWritable } from "../services.js";
import { endedReply, statusAfter } from "./status.js";

const seconds = numeric(z.number().min(0).max(httpLimits.timeoutSeconds)).optional();
const waitingQuery = {
  timeout: seconds.describe("With pollingInterval: seconds to wait for the output."),
  pollingInterval: seconds.describe("Seconds, at most timeout."),
  ...pollingQuery,
};
type StartCall = Call<Values<typeof waitingQuery>>;

const replies = {
  200: z.unknown().describe("It ended during the wait: its output if it completed, else its status."),
  202: linksSchema,
  500: statusSchema,
};

/** As with the official API, `timeout` counts only together with `pollingInterval`. */
function waitOf({ wait, timeout, pollingInterval }: StartCall["query"]): number | undefined {
  if (timeout === undefined || pollingInterval === undefined) return wait;
  if (pollingInterval <= timeout) return timeout;
  throw invalid(
    "invalid-value",
    "pollingInterval is longer than timeout.",
    "Shorten it. Nothing was started.",
  );
}

/** `start` gives the instance id. It gets a start id only if this may be a repeat, since checking one costs a read. */
async function started(
  call: StartCall,
  start: (startId: string | undefined) => Promise<string>,
): Promise<Reply> {
  const { hub, base, code, query } = call;
  const wait = waitOf(query);
  checkWritable(hub);
  const { id } = await call.once(async (startId) => ({ id: await start(call.keyed ? startId : undefined) }));
  const strict = query.returnInternalServerErrorOnFailure;
  if (wait !== undefined) {
    const status = await statusAfter(call, id, wait);
    if (status.runtimeStatus === "Completed") return ok(status.output);
    if (hasEnded(status.runtimeStatus)) return endedReply(status, strict);
  }
  const links = managementLinks(base, id, { taskHub: hub.alias, connection: "Storage" });
  const location = withQuery(links.statusQueryGetUri, {
    returnInternalServerErrorOnFailure: strict ? "true" : undefined,
    code,
  });
  return { status: 202, headers: { location, "retry-after": "10" }, body: links };
}

/** An attached hub's code is in another app, so there any name may be right. */
function orchestratorName({ services: { registry }, hub }: Call, given: string): string {
  if (hub.kind === "attached") return given;
  const names = registry.orchestrationNames();
  const name = names.find((each) => each.toLowerCase() === given.toLowerCase());
  if (name !== undefined) return name;
  throw invalid(
    "unknown-orchestrator",
    `This app has no orchestrator ${JSON.stringify(given.slice(0, 128))}.`,
    names.length === 0 ? "Register one with df.app.orchestration." : `Use one of ${names.join(", ")}.`,
  );
}

const version = exactText().optional().describe("The version that the orchestrator sees.");

export const startRoutes = [
  route({
    name: "respool_start",
    method: "POST",
    route: "orchestrators/{name}/{instanceId?}",
    group: "manage",
    summary: "Starts an orchestration. An id may be used again once its instance has ended.",
    query: { startAt: time.optional().describe("Stay Pending until then."), version, ...waitingQuery },
    payload: "The orchestration's input.",
    replies,
    handle(call) {
      const { hub, params, query, payload: input } = call;
      const name = orchestratorName(call, param(call, "name"));
      if (params.instanceId) checkNewInstanceId(params.instanceId);
      // An attached hub's code is another app's, and so is its version.
      const { defaultVersion } = hub.kind === "own" ? call.services.registry.versioning : {};
      const version = query.version ?? defaultVersion;
      return started(call, (startId) => {
        const instanceId = params.instanceId || undefined;
        const startAt = query.startAt === undefined ? undefined : new Date(query.startAt);
        return startInstance(hub, { name, instanceId, input, version, startAt, startId });
      });
    },
  }),
  route({
    name: "respool_restart",
    method: "POST",
    route: "instances/{instanceId}/restart",
    group: "manage",
    summary: "Starts an orchestration with the name and input of this one.",
    query: {
      restartWithNewInstanceId: flag
        .optional()
        .describe("True by default. False replaces an ended instance."),
      version,
      ...versionField,
      ...waitingQuery,
    },
    replies,
    handle: (call) =>
      started(call, async (startId) => {
        await checkVersion(call, call.query.expectedVersion);
        const instanceId = param(call, "instanceId");
        const newInstanceId = call.query.restartWithNewInstanceId === false ? instanceId : undefined;
        return restartInstance(call.hub, instanceId, { newInstanceId, version: call.query.version, startId });
      }),
  }),
];
