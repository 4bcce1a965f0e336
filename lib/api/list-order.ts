import type { BriefInstance, ListOrder } from "./replies/summary.js";

type Listed = Pick<BriefInstance, "instanceId" | "createdTime">;

/** The app orders each stretch of a hub by this, and a client orders their sum. */
export function comparing(order: ListOrder): (a: Listed, b: Listed) => number {
  const direction = { newest: -1, oldest: 1, id: 0 }[order];
  return (a, b) =>
    direction * (Date.parse(a.createdTime) - Date.parse(b.createdTime)) ||
    (a.instanceId < b.instanceId ? -1 : 1);
}
