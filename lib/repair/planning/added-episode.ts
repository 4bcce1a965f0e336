import type { HistoryEvent } from "../../history/events.js";

/**
 * The episode that puts these rows at the end of a history. It must not change the rules that the rest replays by,
 * and an attached hub may be run by another Respool.
 */
export function episodeAfter(
  events: readonly HistoryEvent[],
  rows: readonly [HistoryEvent, ...HistoryEvent[]],
  ownHub: boolean | undefined,
): HistoryEvent[] {
  const [{ timestamp }] = rows;
  const ownRules = ownHub || events.findLast((each) => each.type === "OrchestratorStarted")?.ownRules;
  return [
    { type: "OrchestratorStarted", timestamp, ...(ownRules && { ownRules }) },
    ...rows,
    { type: "OrchestratorCompleted", timestamp },
  ];
}
