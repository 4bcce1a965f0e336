import { linkedSpan } from "../../util/tracing.js";
import { eventOf } from "../../hub/tables/event-rows.js";
import type { OperationWork } from "./journal.js";
import type { OperationRecord } from "./records.js";

/** The instances go on in their own traces. This span links to those, from the trace of whoever asked. */
export function traceOperation(record: OperationRecord, { switches }: OperationWork): void {
  const { id, kind, taskHub, instanceId, state, createdTime } = record;
  const traces = switches.flatMap(({ before }) => {
    const cells = before.rows.find((row) => row.EventType === "ExecutionStarted");
    const start = cells && eventOf({ partitionKey: instanceId, rowKey: "0", cells });
    return (start?.type === "ExecutionStarted" && start.trace) || [];
  });
  const attributes = {
    "durabletask.task.instance_id": instanceId,
    "respool.task_hub": taskHub,
    "respool.operation.id": id,
    "respool.operation.state": state,
  };
  linkedSpan({ name: kind, attributes }, new Date(createdTime), traces);
}
