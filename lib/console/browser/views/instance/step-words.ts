import type { Step } from "../../../../api/replies/steps.js";
import { formatSpan } from "../../../../util/time-spans.js";

const kinds: Readonly<Record<Step["type"], string>> = {
  ...{ start: "Start", activity: "Activity", child: "Child", timer: "Timer", entity: "Entity" },
  ...{ event: "Event", suspend: "Suspended", resume: "Resumed", end: "End" },
};

export const kindOf = ({ type }: Step): string => kinds[type];
export const titleOf = (step: Step): string => `${kindOf(step)} ${step.name ?? ""}`.trimEnd();

export function durationOf({ startTime, endTime }: Pick<Step, "startTime" | "endTime">): string | undefined {
  return endTime && formatSpan(Date.parse(endTime) - Date.parse(startTime));
}

export function outcomeOf({ type, outcome }: Step): string | undefined {
  return type === "timer" && outcome === "succeeded" ? "fired" : outcome;
}
