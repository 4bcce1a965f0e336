import { healthSchema, type HubHealth } from "../../api/replies/health.js";
import type { TaskHub } from "../../hub/hub.js";
import { RespoolError } from "../../util/errors.js";
import { ok, route } from "../route.js";
import type { Services } from "../services.js";

const timeoutSeconds = 15;

/** Tables, queues and blobs each have their own address and role, so each is tried. Only reads. */
async function probe(services: Services, hub: TaskHub): Promise<void> {
  if (hub.kind === "own") await services.prepare();
  await Promise.all([
    hub.instances.table.query({ select: [], top: 1 }),
    hub.storage.queue(hub.names.activities).approximateCount(),
    hub.payloads.container.exists("health"),
  ]);
}

async function timeOut({ runtime }: Services): Promise<never> {
  await runtime.sleep(timeoutSeconds * 1000);
  const message = `Storage gave no answer in ${timeoutSeconds} s.`;
  throw new RespoolError("unavailable", "storage-unavailable", message, "Check the account and the network.");
}

async function healthOf(services: Services, hub: TaskHub): Promise<HubHealth> {
  const known = { taskHub: hub.alias, kind: hub.kind, writable: hub.writable };
  try {
    await Promise.race([probe(services, hub), timeOut(services)]);
    return { ...known, reachable: true };
  } catch (error) {
    if (!(error instanceof RespoolError)) throw error;
    const { code, message, remedy } = error;
    return { ...known, reachable: false, error: { code, message, remedy } };
  }
}

export const healthRoute = route({
  name: "respool_health",
  method: "GET",
  route: "health",
  group: "read",
  summary: "Lists the hubs, and whether the storage of each can be reached.",
  withoutStorage: true,
  replies: { 200: healthSchema, 503: healthSchema },
  async handle({ services }) {
    const hubs = await Promise.all(services.hubs.all.map((hub) => healthOf(services, hub)));
    const first = hubs.find(({ reachable }) => !reachable);
    const parked = hubs[0]?.reachable
      ? (await services.engine.parked.table.query({ select: [] })).rows.length
      : undefined;
    if (!first?.error) return ok({ healthy: true, hubs, parked });
    const error = { ...first.error, message: `Hub ${first.taskHub}: ${first.error.message}` };
    return { status: 503, headers: { "retry-after": "10" }, body: { healthy: false, hubs, parked, error } };
  },
});
