import pLimit from "p-limit";

const requestsAtOnce = 32;

/** Acts on every item, a few at a time. It settles only when all have, so nothing runs on unobserved. */
export async function forAll<T, R>(
  items: Iterable<T>,
  act: (item: T) => Promise<R>,
  most = requestsAtOnce,
): Promise<R[]> {
  const all = [...items];
  // Most lists are short or empty, and making a limiter costs more than the rest of a step's bookkeeping.
  const limit = all.length > most ? pLimit(most) : undefined;
  const outcomes = await Promise.allSettled(all.map(async (item) => (limit ? limit(act, item) : act(item))));
  return outcomes.map((outcome) => {
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  });
}
