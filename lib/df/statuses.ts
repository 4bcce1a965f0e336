/* eslint-disable @typescript-eslint/no-unsafe-class-instance-assignment -- the package declares these classes, and exports none of them */
import { OrchestrationRuntimeStatus } from "durable-functions";
import type { DurableOrchestrationStatus, OrchestrationFilter } from "durable-functions";
import type { InstanceStatus } from "../api/replies/instances.js";
import { parseChoice } from "../util/input.js";
import type { InstanceFilter } from "../instances/list/filter.js";
import { runtimeStatuses } from "../history/events.js";

/** Payloads stay as they are given: exact for a reply, or after `plainOf` for the user's code. */
export function clientStatus(status: InstanceStatus): DurableOrchestrationStatus {
  const { name, version, instanceId, input, output, customStatus, historyEvents } = status;
  return {
    name,
    version,
    instanceId,
    createdTime: new Date(status.createdTime),
    lastUpdatedTime: new Date(status.lastUpdatedTime),
    input,
    output,
    runtimeStatus: OrchestrationRuntimeStatus[status.runtimeStatus],
    customStatus,
    history: historyEvents && [...historyEvents],
  };
}

/** Plain JavaScript can pass anything, and a part that is not understood would widen a purge. */
export function instanceFilter(filter: OrchestrationFilter): InstanceFilter {
  for (const field of Object.keys(filter)) {
    if (["createdTimeFrom", "createdTimeTo", "runtimeStatus"].includes(field)) continue;
    throw new TypeError(`A filter has createdTimeFrom, createdTimeTo and runtimeStatus, and no ${field}.`);
  }
  const time = (field: "createdTimeFrom" | "createdTimeTo"): string | undefined => {
    const value: unknown = filter[field] ?? undefined;
    if (value === undefined) return undefined;
    if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString();
    throw new TypeError(`${field} must be a valid Date.`);
  };
  const statuses = [filter.runtimeStatus ?? []]
    .flat()
    .map((each) => parseChoice("runtimeStatus", each, runtimeStatuses));
  return {
    createdTimeFrom: time("createdTimeFrom"),
    createdTimeTo: time("createdTimeTo"),
    runtimeStatus: statuses.length > 0 ? statuses : undefined,
  };
}
