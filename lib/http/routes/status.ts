import { z } from "zod";
import { continuationHeader } from "../../api/conventions.js";
import {
  descendantsSchema,
  historyRowSchema,
  historySchema,
  statusSchema,
  type InstanceStatus,
} from "../../api/replies/instances.js";
import { stepsSchema } from "../../api/replies/steps.js";
import { hasEnded } from "../../history/events.js";
import { listDescendants } from "../../instances/descendants/list-descendants.js";
import { listInstances } from "../../instances/list/list.js";
import { getEvent, getHistory } from "../../instances/status/history-page.js";
import { getStatus, type StatusOptions } from "../../instances/status/status.js";
import { readSteps } from "../../repair/steps/read-steps.js";
import { pollUntil } from "../polling.js";
import { flag, parseFields, wholeNumber } from "../request/fields.js";
import { checkedFilter, filterQuery } from "../request/filter.js";
import { pagingQuery, pollingQuery } from "../request/shared-fields.js";
import { ok, param, route, type Call, type Reply } from "../route.js";

/** Polls the row alone, so that a wait costs the same whatever the instance holds. */
export async function statusAfter(
  { services, hub }: Call,
  instanceId: string,
  seconds: number,
  options?: StatusOptions,
): Promise<InstanceStatus> {
  if (seconds > 0) {
    const read = (): ReturnType<typeof hub.instances.get> => hub.instances.get(instanceId);
    await pollUntil(services.runtime, seconds, read, (row) => !row || hasEnded(row.runtimeStatus));
  }
  return getStatus(hub, instanceId, options);
}

export function endedReply(status: InstanceStatus, failureIsError = false): Reply {
  return { status: failureIsError && status.runtimeStatus === "Failed" ? 500 : 200, body: status };
}

export const statusRoutes = [
  route({
    name: "respool_get_instance",
    method: "GET",
    route: "instances/{instanceId}",
    group: "read",
    summary: "An instance's status: 202 until it has ended, then 200.",
    query: {
      showHistory: flag.optional(),
      showHistoryOutput: flag.optional(),
      showInput: flag.optional(),
      ...pollingQuery,
    },
    replies: { 200: statusSchema, 202: statusSchema, 500: statusSchema },
    async handle(call) {
      const { wait = 0, returnInternalServerErrorOnFailure, ...options } = call.query;
      const status = await statusAfter(call, param(call, "instanceId"), wait, options);
      if (hasEnded(status.runtimeStatus)) return endedReply(status, returnInternalServerErrorOnFailure);
      return { status: 202, headers: { location: call.url.href, "retry-after": "5" }, body: status };
    },
  }),
  route({
    name: "respool_list_instances",
    method: "GET",
    route: "instances",
    group: "read",
    summary: `A page of instances. The next page's token comes in the ${continuationHeader} header.`,
    query: { ...filterQuery, showInput: flag.optional(), ...pagingQuery },
    headers: { [continuationHeader]: "From the page before, in place of continuationToken." },
    replies: { 200: z.array(statusSchema) },
    async handle({ hub, headers, query: { top, showInput, continuationToken, ...filter } }) {
      const page = await listInstances(hub, {
        filter: checkedFilter(filter),
        top,
        showInput,
        continuationToken: continuationToken ?? headers.get(continuationHeader) ?? undefined,
      });
      const next = page.continuationToken;
      return {
        status: 200,
        headers: next === undefined ? undefined : { [continuationHeader]: next },
        body: page.instances,
      };
    },
  }),
  route({
    name: "respool_get_history",
    method: "GET",
    route: "instances/{instanceId}/history",
    group: "read",
    summary: "An instance's history, each event with the index by which a rewind can name it.",
    query: pagingQuery,
    replies: { 200: historySchema },
    handle: async (call) => ok(await getHistory(call.hub, param(call, "instanceId"), call.query)),
  }),
  route({
    name: "respool_get_history_row",
    method: "GET",
    route: "instances/{instanceId}/history/{index}",
    group: "read",
    summary: "One event of an instance's history, with its values.",
    replies: { 200: historyRowSchema },
    async handle(call) {
      const index = parseFields(wholeNumber(0, 2 ** 31 - 1), param(call, "index"), "The row's index");
      return ok(await getEvent(call.hub, param(call, "instanceId"), index));
    },
  }),
  route({
    name: "respool_list_descendants",
    method: "GET",
    route: "instances/{instanceId}/descendants",
    group: "read",
    summary: "The instances that a recursive purge or terminate would reach.",
    replies: { 200: descendantsSchema },
    handle: async (call) => ok(await listDescendants(call.hub, param(call, "instanceId"))),
  }),
  route({
    name: "respool_get_steps",
    method: "GET",
    route: "instances/{instanceId}/steps",
    group: "read",
    summary: "An instance's history as steps, with those that a rewind or an undo has discarded.",
    replies: { 200: stepsSchema },
    handle: async (call) =>
      ok(await readSteps(call.hub, call.services.operations, param(call, "instanceId"))),
  }),
];
