import type { ListedEntity } from "../../api/replies/entities.js";
import { addressOf, entityIdOf } from "../../history/entities/address.js";
import { entityStatusIn, schedulerStateIn } from "../../history/entities/state.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { queriedRows, readPage } from "../list/list.js";
import { valueOf } from "../status/reply-values.js";
import { readEntity } from "./read.js";

export interface EntityListRequest {
  readonly name?: string;
  readonly lastOperationTimeFrom?: string;
  readonly lastOperationTimeTo?: string;
  readonly fetchState?: boolean;
  readonly top?: number;
  readonly continuationToken?: string;
}

/** A large state comes from History, since the blob that the row names goes with the next batch. */
async function stateOf(hub: TaskHub, { instanceId, input }: InstanceRow): Promise<string | undefined> {
  if (typeof input === "object") return (await readEntity(hub, instanceId))?.state.state;
  return schedulerStateIn(instanceId, input).state;
}

/** A page of the entities that exist. Each batch is a new execution, so the row's creation is its last operation. */
export function listEntities(
  hub: TaskHub,
  request: EntityListRequest,
): Promise<{ items: ListedEntity[]; continuationToken?: string }> {
  const { name, fetchState } = request;
  const filter = {
    instanceIdPrefix: name === undefined ? "@" : entityIdOf({ name, key: "" }),
    createdTimeFrom: request.lastOperationTimeFrom,
    createdTimeTo: request.lastOperationTimeTo,
  };
  return readPage(hub, request, {
    async next(cursor, top) {
      const { rows, next } = await queriedRows(hub, filter, cursor, top);
      return { rows: rows.filter((row) => entityStatusIn(row.customStatus).entityExists), next };
    },
    async describe(row) {
      const { lockedBy, queueSize } = entityStatusIn(row.customStatus);
      const state = fetchState ? await stateOf(hub, row) : undefined;
      const item = {
        entityId: addressOf(row.instanceId),
        lastOperationTime: row.createdTime,
        state: valueOf(state),
        ...{ lockedBy, queueSize: queueSize || undefined },
      };
      return { item, characters: state?.length ?? 0 };
    },
  });
}
