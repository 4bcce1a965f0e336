import { listOrders, queuesSchema, summarySchema, type Queues } from "../../api/replies/summary.js";
import { summarize } from "../../instances/list/summary.js";
import {
  hubFindings,
  readHubEvidence,
  waitingSince,
  type QueueEvidence,
} from "../../repair/diagnosis/findings/hub-health.js";
import { choice } from "../request/fields.js";
import { checkedFilter, filterQuery } from "../request/filter.js";
import { pagingQuery } from "../request/shared-fields.js";
import { ok, route } from "../route.js";

function describeQueue({ name, approximateMessages, visible }: QueueEvidence): Queues["queues"][number] {
  const since =
    visible.length > 0 ? new Date(Math.min(...visible.map(waitingSince))).toISOString() : undefined;
  return { name, approximateMessages, waitingSince: since };
}

export const summaryRoutes = [
  route({
    name: "respool_summary",
    method: "GET",
    route: "summary",
    group: "read",
    summary: "Counts the matching instances of one stretch of the hub, and names the top ones in an order.",
    query: { ...filterQuery, order: choice(listOrders).optional(), ...pagingQuery },
    replies: { 200: summarySchema },
    handle: async ({ hub, query: { order, top, continuationToken, ...filter } }) =>
      ok(await summarize(hub, { filter: checkedFilter(filter), order, top, continuationToken })),
  }),
  route({
    name: "respool_list_queues",
    method: "GET",
    route: "queues",
    group: "read",
    summary: "How much work waits in each of the hub's queues. It only peeks.",
    replies: { 200: queuesSchema },
    async handle({ hub, services }) {
      const cutoff = hub.runtime.now().getTime() - services.settings.sweepGraceSeconds * 1000;
      const evidence = await readHubEvidence(hub, cutoff);
      const { control, activities, bound } = evidence;
      const queues = [...control, ...(activities ? [activities] : []), ...(bound?.queues ?? [])];
      return ok({ queues: queues.map(describeQueue), findings: hubFindings(evidence) });
    },
  }),
];
