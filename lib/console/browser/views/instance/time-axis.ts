/** Maps times to the width of the timeline. A long pause, such as the days before a rewind, would leave no room for the rest. */

const mostBreaks = 4;
const breakWidth = 0.08;
/** A pause is shortened if it is this many times as long as all the shorter ones together. */
const dominance = 4;

interface Pause {
  readonly from: number;
  readonly length: number;
}

export interface TimeAxis {
  readonly start: number;
  readonly end: number;
  /** From 0 to 1. */
  readonly place: (time: number) => number;
  readonly breaks: readonly { readonly left: number; readonly width: number; readonly length: number }[];
}

/** `times` are the moments at which something happened. */
export function timeAxis(times: readonly number[]): TimeAxis {
  const sorted = times.toSorted((a, b) => a - b);
  const [start = 0, end = 0] = [sorted[0], sorted.at(-1)];
  const pauses = sorted
    .slice(1)
    .map((to, n): Pause => ({ from: sorted[n] ?? to, length: to - (sorted[n] ?? to) }));
  const longest = pauses.sort((a, b) => b.length - a.length).slice(0, mostBreaks);
  let shortened: Pause[] = [];
  let rest = end - start;
  for (const [n, { length }] of longest.entries()) {
    rest -= length;
    if (rest > 0 && length > 1000 && length > dominance * rest) shortened = longest.slice(0, n + 1);
  }
  const kept = end - start - shortened.reduce((sum, { length }) => sum + length, 0);
  const scale = (1 - shortened.length * breakWidth) / (kept || 1);
  const place = (time: number): number =>
    shortened.reduce(
      (at, { from, length }) => {
        const share = Math.min(1, Math.max(0, (time - from) / length));
        return at + share * (breakWidth - length * scale);
      },
      (time - start) * scale,
    );
  return {
    start,
    end,
    place,
    breaks: shortened.map(({ from, length }) => ({ left: place(from), width: breakWidth, length })),
  };
}
