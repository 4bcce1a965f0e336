import { isEnding, isFailure, type HistoryEvent } from "../../history/events.js";
import type { Past } from "../../history/failure-cause.js";
import { tasksOf } from "../../history/tasks.js";
import { entityCallsOf } from "../../hub/entity-calls.js";
import type { TaskHub } from "../../hub/hub.js";
import { forAll } from "../../util/concurrency.js";
import { loadForShow } from "./history-page.js";

/** A history's calls, for showing or grouping them. Large errors are loaded, and no other payloads. */
export async function pastOf(hub: TaskHub, stored: readonly HistoryEvent[]): Promise<Past> {
  const events = [...stored];
  const isError = (event: HistoryEvent): boolean =>
    isFailure(event) || (isEnding(event) && event.status === "Failed");
  const large = [...stored.entries()].filter(([, event]) => event.blobs && isError(event));
  await forAll(
    large,
    async ([index, event]) => (events[index] = (await loadForShow(hub, event, ["Details"])).event),
    8,
  );
  const linked = hub.kind === "own" || events.some((event) => "retryOf" in event);
  const tasks = tasksOf(events, linked ? "linked" : "guessed");
  return { events, tasks, entityCalls: await entityCallsOf(hub.payloads, events) };
}
