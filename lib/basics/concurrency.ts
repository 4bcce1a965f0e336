import pLimit from "p-limit";

const requestsAtOnce = 32;

/** Acts on every item, a few at a time. It settles only when all have, so nothing runs on unobserved. */
export async function forAll<T, R>(
  items: Iterable<T>,
  act: (item: T) => Promise<R>,
  most = requestsAtOnce,
): Promise<R[]> {
  const limit = pLimit(most);
  const outcomes = await Promise.allSettled(Array.from(items, (item) => limit(act, item)));
  return outcomes.map((outcome) => {
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  });
}
