import type { ScanStatus } from "./replies/scans.js";

/** What an ended sweep has not judged, so that nobody takes a lack of findings for health. */
export function gapsOf({ state, partial, graceSeconds, counters }: ScanStatus): string[] {
  const { passedOver, waitingOnHub } = counters;
  return [
    state !== "completed" && `The sweep ended as ${state}, so it did not look everywhere.`,
    partial && "It looked only at some instances, or for some kinds of finding.",
    graceSeconds && `It did not judge what had changed within the last ${graceSeconds} seconds.`,
    passedOver && `Instances that it could not read: ${passedOver}.`,
    waitingOnHub && `Instances that wait because of the hub's own trouble: ${waitingOnHub}.`,
  ].filter((gap) => typeof gap === "string");
}
