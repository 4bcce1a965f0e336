/** What a diagnosis or a sweep can find. The last two are about a whole hub. */
export const findingKinds = [
  "stale-status",
  "missing-status",
  "lost-start",
  "lost-task",
  "overdue-timer",
  "lost-child-result",
  "half-written",
  "waits-for-nothing",
  "missing-blob",
  "orphan-history",
  "orphan-blobs",
  "queue-backlog",
  "partition-unowned",
] as const;

export type FindingKind = (typeof findingKinds)[number];
