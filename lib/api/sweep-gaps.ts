/** What the command line and the console read of a sweep's status. */
export interface SweepReach {
  readonly state: string;
  readonly partial?: boolean;
  readonly graceSeconds?: number;
  readonly counters: Readonly<Record<string, number>>;
}

/** What an ended sweep has not judged, so that nobody takes its silence for health. */
export function gapsOf({ state, partial, graceSeconds, counters }: SweepReach): string[] {
  const { passedOver, waitingOnHub } = counters;
  return [
    state !== "completed" && `The sweep ended as ${state}, so it did not look everywhere.`,
    partial && "It looked only at some instances, or for some kinds of finding.",
    graceSeconds && `It did not judge what had changed within the last ${graceSeconds} seconds.`,
    passedOver && `Instances that it could not read: ${passedOver}.`,
    waitingOnHub && `Instances that wait because of the hub's own trouble: ${waitingOnHub}.`,
  ].filter((gap) => typeof gap === "string");
}
