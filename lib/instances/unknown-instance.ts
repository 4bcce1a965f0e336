import type { TaskHub } from "../hub/hub.js";
import { RespoolError } from "../util/errors.js";

export function unknownInstance(hub: TaskHub, instanceId: string): RespoolError {
  return new RespoolError(
    "missing",
    "unknown-instance",
    `Hub ${hub.alias} has no instance "${instanceId}".`,
    "Check the id, whose letter case counts, and the hub. Name an attached hub with --hub or ?taskHub=.",
  );
}

export function isEntity(instanceId: string, remedy: string): RespoolError {
  return new RespoolError(
    "conflict",
    "is-entity",
    `"${instanceId}" is an entity, and no orchestration.`,
    remedy,
  );
}
