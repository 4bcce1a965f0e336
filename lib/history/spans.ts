/** The names and attributes of spans. They are the official runtime's, so that queries and dashboards carry over. */
import type { SpanSpec } from "../util/tracing.js";
import { addressOf } from "./entities/address.js";
import type { ExecutionStarted, InstanceAddress, TaskScheduled } from "./events.js";

function attributes(type: string, name: string, of: Partial<InstanceAddress>): SpanSpec["attributes"] {
  return {
    "durabletask.type": type,
    "durabletask.task.name": name,
    "durabletask.task.instance_id": of.InstanceId,
    "durabletask.task.execution_id": of.ExecutionId,
  };
}

/** `action` is "orchestration" for an episode. */
export function orchestrationSpan(
  action: string,
  { name, version, instance }: Pick<ExecutionStarted, "name" | "version" | "instance">,
): SpanSpec {
  return {
    name: `${action}:${name}`,
    attributes: {
      ...attributes("orchestration", name, instance),
      "durabletask.task.version": version || undefined,
    },
  };
}

export function activitySpan({ name, taskId }: TaskScheduled, of: InstanceAddress): SpanSpec {
  return {
    name: `activity:${name}`,
    attributes: { ...attributes("activity", name, of), "durabletask.task.task_id": taskId },
  };
}

export function entitySpan(entityId: string, operation: string): SpanSpec {
  const { name } = addressOf(entityId);
  return {
    name: `entity:${name}:${operation}`,
    attributes: attributes("entity", name, { InstanceId: entityId }),
  };
}
