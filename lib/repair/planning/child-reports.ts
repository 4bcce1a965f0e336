import { reportMessage } from "../../hub/queues/outgoing-messages.js";
import { isFailure, type Ending, type ExecutionStarted } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import type { OutgoingMessage } from "../../hub/queues/hub-queues.js";

/** `System.Exception` as Json.NET writes it. Reading it back needs each of these members. */
export function serializedException(Message: string): string {
  return JSON.stringify({
    $type: "System.Exception, System.Private.CoreLib",
    ...{ ClassName: "System.Exception", Message, Data: null, InnerException: null, HelpURL: null },
    ...{ StackTraceString: null, RemoteStackTraceString: null, RemoteStackIndex: 0, ExceptionMethod: null },
    ...{ HResult: -2146233088, Source: null, WatsonBuckets: null },
  });
}

/**
 * A child's report to its parent, made again from its history. An official app that records no failure details
 * takes the error's message from a serialized exception, which the history does not keep.
 */
export async function reportAgain(
  hub: TaskHub,
  start: ExecutionStarted,
  ending: Ending,
): Promise<OutgoingMessage | undefined> {
  const loaded = await hub.payloads.load(ending);
  const report = reportMessage(hub.runtime.newId(), start, loaded);
  const event = report?.message.event;
  if (hub.kind === "own" || loaded.failure || !event || !isFailure(event)) return report;
  const details = serializedException(
    (event.reason ?? "").replace(/^Orchestrator function '.*?' failed: /, ""),
  );
  return { message: { ...report.message, event: { ...event, details } } };
}
