import { healthSchema, type HubHealth } from "../../api/replies/health.js";
import type { TaskHub } from "../../hub/hub.js";
import { RespoolError } from "../../util/errors.js";
import { ok, route } from "../route.js";
import type { Services } from "../services.js";

const timeoutSeconds = 15;

/** Tries tables, queues and blobs, as each has its own address and role. Counts the own hub's parked messages. */
async function probe(services: Services, hub: TaskHub): Promise<number | undefined> {
  if (hub.kind === "own") await services.prepare();
  const [parked] = await Promise.all([
    hub.kind === "own" ? services.engine.parked.table.query({ select: [] }) : undefined,
    hub.instances.table.query({ select: [], top: 1 }),
    hub.storage.queue(hub.names.activities).approximateCount(),
    hub.payloads.container.exists("health"),
  ]);
  return parked?.rows.length;
}

async function timeOut({ runtime }: Services): Promise<never> {
  await runtime.sleep(timeoutSeconds * 1000);
  const message = `Storage gave no answer in ${timeoutSeconds} s.`;
  throw new RespoolError("unavailable", "storage-unavailable", message, "Check the account and the network.");
}

async function healthOf(services: Services, hub: TaskHub): Promise<{ hub: HubHealth; parked?: number }> {
  const known = { taskHub: hub.alias, kind: hub.kind, writable: hub.writable };
  try {
    const parked = await Promise.race([probe(services, hub), timeOut(services)]);
    return { hub: { ...known, reachable: true }, parked };
  } catch (error) {
    if (!(error instanceof RespoolError)) throw error;
    const { code, message, remedy } = error;
    return { hub: { ...known, reachable: false, error: { code, message, remedy } } };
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
    const probed = await Promise.all(services.hubs.all.map((hub) => healthOf(services, hub)));
    const hubs = probed.map(({ hub }) => hub);
    const parked = probed[0]?.parked;
    const first = hubs.find(({ reachable }) => !reachable);
    if (!first?.error) return ok({ healthy: true, hubs, parked });
    const error = { ...first.error, message: `Hub ${first.taskHub}: ${first.error.message}` };
    return { status: 503, headers: { "retry-after": "10" }, body: { healthy: false, hubs, parked, error } };
  },
});
