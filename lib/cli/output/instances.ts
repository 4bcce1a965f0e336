import type { InstanceStatus, Missed, ShownEvent } from "../../api/replies/instances.js";
import { errorSummary } from "../../history/error-summary.js";
import type { Terminal } from "./terminal.js";
import { abbreviate, formatTime } from "./text.js";

function errorOf(error: unknown): unknown {
  return typeof error === "string" ? errorSummary(error) : error;
}

export function showInstance(terminal: Terminal, instance: InstanceStatus): void {
  terminal.fields({
    Instance: instance.instanceId,
    Name: instance.name,
    Status: instance.runtimeStatus,
    Created: formatTime(instance.createdTime),
    Updated: formatTime(instance.lastUpdatedTime),
    Input: abbreviate(instance.input, 2000),
    "Custom status": abbreviate(instance.customStatus, 2000),
    [instance.runtimeStatus === "Failed" ? "Error" : "Output"]: abbreviate(instance.output, 2000),
  });
}

export function showInstances(terminal: Terminal, instances: readonly InstanceStatus[]): void {
  terminal.table(
    ["INSTANCE", "NAME", "STATUS", "CREATED", "UPDATED", "ERROR"],
    instances.map(({ instanceId, name, runtimeStatus, createdTime, lastUpdatedTime, output }) => [
      ...[instanceId, name, runtimeStatus, formatTime(createdTime), formatTime(lastUpdatedTime)],
      runtimeStatus === "Failed" ? abbreviate(errorOf(output), 120) : "",
    ]),
  );
}

export function eventDetail(event: ShownEvent): string {
  const { failure, reason, result, fireAt, input, data, status, instanceId, missingBlob } = event;
  const value = failure?.ErrorMessage ?? reason ?? result ?? fireAt ?? input ?? data;
  const lost = missingBlob === undefined ? undefined : `(lost blob ${abbreviate(missingBlob)})`;
  const failed = status === "Failed" || event.type.endsWith("Failed");
  const by = event.supplied && `(supplied by an operator: ${event.supplied})`;
  return [status, instanceId, failed ? errorOf(value) : value, lost, by]
    .map((part) => abbreviate(part, 160))
    .filter(Boolean)
    .join(" ");
}

export function noteMissed(terminal: Terminal, missed: Missed | undefined): void {
  for (const { message } of missed?.mayRemain ?? []) terminal.note(message);
}
