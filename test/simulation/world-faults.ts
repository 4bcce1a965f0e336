import type { Random } from "./random.js";

/** What can befall one storage call. */
export const callFaults = [
  /** The process dies, and the request never leaves. */
  "crashBefore",
  /** The request takes effect, and the process dies before it hears. */
  "crashAfter",
  /** A 503: nothing happened. */
  "unavailable",
  /** The request takes effect, and its caller gets an error. */
  "lostResponse",
  /** The request takes effect, and the SDK sends it again: a commit comes back as a conflict, a message doubles. */
  "repeated",
  /** The caller gets an error, and the request takes effect up to five seconds later. */
  "landsLate",
  /** The request, or its answer, takes up to 30 seconds. */
  "slow",
] as const;
export type CallFault = (typeof callFaults)[number];

const otherFaults = [
  /** A page ends early, perhaps with no entry. */
  "shortPage",
  /** A delivered message stays on the queue as a copy, which appears up to 20 minutes later. */
  "duplicate",
  /** A visible message waits up to two minutes, so that others overtake it. */
  "delay",
  /** A message becomes visible while its handler still runs. */
  "lapsedLease",
] as const;

/** The chance of each fault, and how far the clock of a process may be off. */
export type Faults = Record<CallFault | (typeof otherFaults)[number] | "clockSkewMilliseconds", number>;

export const noFaults: Readonly<Faults> = {
  ...Object.fromEntries([...callFaults, ...otherFaults].map((name) => [name, 0])),
  clockSkewMilliseconds: 0,
} as Faults;

/** Each seed has only some faults, at its own rates: with all of them at once, few runs would get far. */
export function randomFaults(random: Random): Faults {
  const faults = { ...noFaults, clockSkewMilliseconds: random.pick([0, 0, 50, 1000]) };
  for (const name of callFaults) faults[name] = random.pick([0, 0, 0.003, 0.01, 0.03]);
  for (const name of otherFaults) faults[name] = random.pick([0, 0, 0.03, 0.1, 0.25]);
  return faults;
}

export function drawFault(faults: Faults, random: Random): CallFault | undefined {
  let roll = random.next();
  return callFaults.find((name) => (roll -= faults[name]) < 0);
}
