import { z } from "zod";
import { continuationHeader, emptyKey, idInQuery } from "../../api/conventions.js";
import { listedEntitySchema } from "../../api/replies/entities.js";
import { addressOf, entityIdOf } from "../../history/entities/address.js";
import { entityExists } from "../../history/entities/state.js";
import { listEntities } from "../../instances/entities/list.js";
import { readEntity } from "../../instances/entities/read.js";
import { entityNotFound, signalEntity, unknownEntityName } from "../../instances/entities/signal.js";
import type { EntitySignal } from "../../instances/entities/signal.js";
import { valueOf } from "../../instances/status/reply-values.js";
import { invalid } from "../../util/errors.js";
import { exactText, flag, time, type Values } from "../request/fields.js";
import { pagingQuery } from "../request/shared-fields.js";
import { ok, param, route, type Call, type Reply } from "../route.js";
import { checkWritable } from "../services.js";

const oneEntity = "entities/{entityName}/{entityKey}";
const keyQuery = {
  entityKey: exactText().optional().describe(`A key that cannot travel in a path. Put ${idInQuery} there.`),
};
type EntityCall = Call<Values<typeof keyQuery>>;

function entityOf(call: EntityCall): string {
  const [inPath, inQuery] = [param(call, "entityKey"), call.query.entityKey];
  if (inQuery !== undefined && inPath !== idInQuery)
    throw invalid(
      "repeated-field",
      "Both the path and the query have a key.",
      `Put ${idInQuery} in the path.`,
    );
  return entityIdOf({ name: param(call, "entityName"), key: inQuery ?? (inPath === emptyKey ? "" : inPath) });
}

async function signalled(call: EntityCall, signal: EntitySignal): Promise<Reply> {
  const { hub, services, keyed } = call;
  const entityId = entityOf(call);
  const { name } = addressOf(entityId);
  checkWritable(hub);
  if (hub.kind === "own" && !signal.force && !services.registry.entity(name)) throw unknownEntityName(name);
  await call.once(async (signalId) => {
    await signalEntity(hub, entityId, { ...signal, signalId: keyed ? signalId : undefined });
    return {};
  });
  return { status: 202 };
}

export const entityRoutes = [
  route({
    name: "respool_list_entities",
    method: "GET",
    route: "entities/{entityName?}",
    group: "read",
    summary: `A page of entities. The next page's token comes in the ${continuationHeader} header.`,
    query: {
      lastOperationTimeFrom: time.optional(),
      lastOperationTimeTo: time.optional(),
      fetchState: flag.optional(),
      ...pagingQuery,
    },
    headers: { [continuationHeader]: "From the page before, in place of continuationToken." },
    replies: { 200: z.array(listedEntitySchema) },
    async handle({ hub, headers, params, query }) {
      const { items, continuationToken: next } = await listEntities(hub, {
        ...query,
        name: params.entityName || undefined,
        continuationToken: query.continuationToken ?? headers.get(continuationHeader) ?? undefined,
      });
      return {
        status: 200,
        headers: next === undefined ? undefined : { [continuationHeader]: next },
        body: items,
      };
    },
  }),
  route({
    name: "respool_get_entity",
    method: "GET",
    route: oneEntity,
    group: "read",
    summary: "An entity's state.",
    query: keyQuery,
    replies: { 200: z.unknown() },
    async handle(call) {
      const entityId = entityOf(call);
      const found = await readEntity(call.hub, entityId);
      if (!found || !entityExists(found.state)) throw entityNotFound(entityId);
      return ok(valueOf(found.state.state));
    },
  }),
  route({
    name: "respool_signal_entity",
    method: "POST",
    route: oneEntity,
    group: "manage",
    summary: "Signals an entity.",
    query: { op: exactText().optional().describe("The operation's name."), ...keyQuery },
    payload: "The operation's input. Unless it is labelled application/json, it is taken as text.",
    takesText: true,
    replies: { 202: null },
    handle: (call) => signalled(call, { op: call.query.op ?? "", input: call.payload }),
  }),
  route({
    name: "respool_delete_entity",
    method: "DELETE",
    route: oneEntity,
    group: "destroy",
    summary: 'Signals the operation "delete".',
    query: {
      force: flag.optional().describe("Delete the state without running the entity's code."),
      ...keyQuery,
    },
    replies: { 202: null },
    handle: (call) => signalled(call, { op: "delete", force: call.query.force }),
  }),
];
