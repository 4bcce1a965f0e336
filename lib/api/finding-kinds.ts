/** What a diagnosis or a sweep can find. The checks are in lib/repair/diagnosis/findings. */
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
  "orphan-lock",
  "queue-backlog",
  "partition-unowned",
] as const;

export type FindingKind = (typeof findingKinds)[number];

/** They are about a whole hub, and not one instance. */
export const hubKinds: readonly FindingKind[] = ["queue-backlog", "partition-unowned"];

/** Their repair deletes data, so it runs only where the kind is named. */
export const deletingKinds: readonly FindingKind[] = ["orphan-history", "orphan-blobs"];
