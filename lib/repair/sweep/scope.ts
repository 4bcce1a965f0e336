import { findingKinds, hubKinds, type FindingKind } from "../../api/finding-kinds.js";
import type { SweepResult } from "../../api/replies/diagnosis.js";
import { invalid } from "../../util/errors.js";
import { keyPrefixOf, type InstanceFilter } from "../../instances/list/filter.js";
import type { SystemScanRequest } from "../../scan/types.js";

export const sweepDriverName = "sweep";

const historyKinds: readonly FindingKind[] = ["missing-status", "orphan-history"];
const instancesInFollowUp = 50;

export interface SweepParameters {
  readonly taskHubs: readonly string[];
  /** What is reported. */
  readonly kinds: readonly FindingKind[];
  readonly fix: readonly FindingKind[];
  readonly filter: InstanceFilter;
  readonly dryRun: boolean;
  readonly graceSeconds: number;
  /** Instances, in the whole sweep. */
  readonly maxRepairs?: number;
  /** No person started it, so it repairs only what is certain. */
  readonly timed: boolean;
  readonly reason: string;
  readonly caller?: string;
}

export type SweepItem = { readonly taskHub: string } & (
  | { readonly task: "hub" }
  | { readonly task: "examine"; readonly instanceIds: readonly string[] }
  /** `after` is the owner of the last blob of the page before. */
  | { readonly task: "list-blobs"; readonly continuation?: string; readonly after?: string }
  | { readonly task: "blob-owners"; readonly instanceIds: readonly string[] }
  | { readonly task: "repair"; readonly instanceId: string; readonly results: readonly SweepResult[] }
);

export function sourceOf(source = ""): { table: "instances" | "history"; taskHub: string } {
  const [table, ...alias] = source.split(":");
  return { table: table === "history" ? table : "instances", taskHub: alias.join(":") };
}

/** A kind that needs a pass over all of History or all blobs is looked for only where it is named. */
export function kindsOf(
  kinds: readonly FindingKind[] | undefined,
  fix: readonly FindingKind[],
  filter: InstanceFilter,
): FindingKind[] {
  const needsPass = (kind: FindingKind): boolean =>
    !filter.instanceIds && (historyKinds.includes(kind) || kind === "orphan-blobs");
  const named = findingKinds.filter(
    (kind) => fix.includes(kind) || (kinds?.includes(kind) ?? !needsPass(kind)),
  );
  const rowless = named.find(needsPass);
  const field = rowFieldsOf(filter)[0];
  if (rowless && field) {
    throw invalid(
      "filter-needs-row",
      `A filter by ${field} reads the Instances row, and an instance with ${rowless} has none.`,
      `Sweep for ${rowless} on its own, with no filter but instanceIds or instanceIdPrefix.`,
    );
  }
  return named;
}

/** The filter's fields that only an Instances row can satisfy. */
export function rowFieldsOf(filter: InstanceFilter): string[] {
  return Object.entries(filter)
    .filter(
      ([field, value]) => value !== undefined && field !== "instanceIds" && field !== "instanceIdPrefix",
    )
    .map(([field]) => field);
}

export function inFollowUps(instanceIds: Iterable<string>): string[][] {
  const ids = [...new Set(instanceIds)];
  return Array.from({ length: Math.ceil(ids.length / instancesInFollowUp) }, (_, n) =>
    ids.slice(n * instancesInFollowUp, (n + 1) * instancesInFollowUp),
  );
}

/** The passes that find the requested kinds. No instance is examined by more than one of them. */
export function sweepScan(parameters: SweepParameters): SystemScanRequest {
  const { taskHubs, kinds, filter, dryRun, timed, graceSeconds } = parameters;
  const aboutInstances = kinds.some((kind) => !hubKinds.includes(kind) && kind !== "orphan-blobs");
  const passes = filter.instanceIds
    ? []
    : [
        ...(aboutInstances ? ["instances"] : []),
        ...(kinds.some((kind) => historyKinds.includes(kind)) ? ["history"] : []),
      ];
  const followUps = taskHubs.flatMap((taskHub): SweepItem[] => [
    ...(kinds.some((kind) => hubKinds.includes(kind)) ? [{ taskHub, task: "hub" } as const] : []),
    ...(kinds.includes("orphan-blobs") && !filter.instanceIds
      ? [{ taskHub, task: "list-blobs" } as const]
      : []),
    ...inFollowUps(filter.instanceIds ?? []).map(
      (instanceIds) => ({ taskHub, task: "examine", instanceIds }) as const,
    ),
  ]);
  const prefix = keyPrefixOf(filter);
  const partial =
    Object.values(filter).some((value) => value !== undefined) ||
    kindsOf(undefined, [], {}).some((kind) => !kinds.includes(kind));
  return {
    driver: sweepDriverName,
    parameters,
    tables: taskHubs.flatMap((taskHub) => passes.map((table) => ({ source: `${table}:${taskHub}`, prefix }))),
    followUps,
    labels: { taskHub: taskHubs.join(","), dryRun, timed, graceSeconds, partial },
  };
}
