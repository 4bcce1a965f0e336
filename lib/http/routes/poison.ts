import { pageSchema } from "../../api/replies/common.js";
import { parkedSchema, resendSchema } from "../../api/replies/poison.js";
import { ownNames } from "../../hub/names.js";
import { invalid } from "../../util/errors.js";
import { parseChoice } from "../../util/input.js";
import { fields, list, trimmedText } from "../request/fields.js";
import { pagingQuery } from "../request/shared-fields.js";
import { ok, route, type Call } from "../route.js";

const resendSeconds = 60;
const mostPartitions = 16;

const queue = trimmedText().optional().describe("Only the messages of this queue.");

/** A mistyped queue must not pass for one with nothing parked. The hub may once have had more partitions. */
async function queueOf({ hub }: Call, given: string | undefined): Promise<string | undefined> {
  if (hub.kind !== "own") {
    throw invalid(
      "not-own-hub",
      `Respool takes no messages of hub ${hub.alias}, so it parks none.`,
      "Leave taskHub out.",
    );
  }
  if (given === undefined) return undefined;
  const control = Array.from({ length: mostPartitions }, (_, partition) => hub.names.control(partition));
  const queues = [hub.names.activities, ...Object.values(ownNames(hub.name).queues), ...control];
  return parseChoice("queue", given, [...queues, ...(await hub.bindingQueues.names())]);
}

export const poisonRoutes = [
  route({
    name: "respool_list_poison",
    method: "GET",
    route: "poison",
    group: "read",
    summary: "Messages that could not be handled, and are parked.",
    query: { queue, ...pagingQuery },
    replies: { 200: pageSchema("messages", parkedSchema) },
    async handle(call) {
      const query = { ...call.query, queue: await queueOf(call, call.query.queue) };
      return ok(await call.services.engine.parked.list(query));
    },
  }),
  route({
    name: "respool_resend_poison",
    method: "POST",
    route: "poison/resend",
    group: "repair",
    summary: "Puts parked messages back on their queues: by default, all.",
    body: fields({ queue, ids: list(trimmedText()).optional() }, { nulls: false }),
    replies: { 200: resendSchema },
    async handle(call) {
      const { engine, runtime } = call.services;
      const filter = { ...call.body, queue: await queueOf(call, call.body.queue) };
      const deadline = new Date(runtime.now().getTime() + resendSeconds * 1000);
      return ok(await call.once(() => engine.parked.resend(filter, deadline)));
    },
  }),
];
