import { describe, expect, test } from "vitest";
import type { InstanceRow } from "../../../lib/hub/tables/instances.js";
import { kindsOf, sweepScan, type SweepParameters } from "../../../lib/repair/sweep/scope.js";
import { contradicts, isCandidate, fragmentsOf } from "../../../lib/repair/sweep/candidates.js";
import { cutoff, justNow, nextWeek } from "../diagnosis/make-evidence.js";
import { longAgo } from "../diagnosis/histories.js";

function passes({ kinds, fix = [], filter = {} }: Partial<SweepParameters>) {
  const scan = sweepScan({ taskHubs: ["H"], kinds: kindsOf(kinds, fix, filter), filter } as SweepParameters);
  return [...scan.tables!.map(({ source }) => source), ...scan.followUps!.map(({ task }) => task)];
}

describe("a sweep makes only the passes that its kinds need", () => {
  test.for<[Partial<SweepParameters>, ...string[]]>([
    [{}, "instances:H", "hub"],
    [{ fix: ["stale-status"] }, "instances:H", "hub"],
    [{ kinds: ["queue-backlog"] }, "hub"],
    [{ kinds: ["orphan-blobs"] }, "list-blobs"],
    [{ fix: ["missing-status"] }, "instances:H", "history:H", "hub"],
    [{ filter: { instanceIds: ["a", "a"] }, kinds: ["orphan-history", "orphan-blobs"] }, "examine"],
  ])("%j", ([request, ...expected]) => expect(passes(request)).toEqual(expected));

  test("a filter that needs a row is refused for kinds that have none", () => {
    expect(() => kindsOf(undefined, ["orphan-blobs"], { name: "order" })).toThrow(/filter by name/);
    expect(kindsOf(["orphan-blobs"], [], { instanceIdPrefix: "a" })).toEqual(["orphan-blobs"]);
  });
});

describe("history is read in full", () => {
  const row = (fields: Partial<InstanceRow>) =>
    ({ instanceId: "a", executionId: "x", writtenAt: longAgo, ...fields }) as InstanceRow;

  test("for a live instance that is older than the grace, or an ended one that the filter asks for", () => {
    expect(isCandidate(row({ runtimeStatus: "Running" }), {}, cutoff)).toBe(true);
    const busy = { runtimeStatus: "Running", writtenAt: justNow } as const;
    expect(isCandidate(row({ ...busy, createdTime: justNow }), {}, cutoff)).toBe(false);
    expect(isCandidate(row({ ...busy, createdTime: longAgo }), {}, cutoff)).toBe(true);
    expect(isCandidate(row({ runtimeStatus: "Pending", scheduledStartTime: nextWeek }), {}, cutoff)).toBe(
      false,
    );
    expect(isCandidate(row({ runtimeStatus: "Failed" }), {}, cutoff)).toBe(false);
    expect(isCandidate(row({ runtimeStatus: "Failed" }), { runtimeStatus: ["Failed"] }, cutoff)).toBe(true);
  });

  const ending = (ExecutionId: string, OrchestrationStatus: string) => [
    "0",
    { ExecutionId, OrchestrationStatus },
  ];
  const sentinel = (ExecutionId: string, more = {}) => ["sentinel", { ExecutionId, ...more }];
  test.for<[string, unknown[][], boolean]>([
    ["the same ending", [ending("x", "Completed"), sentinel("x")], false],
    ["another ending", [ending("x", "Failed"), sentinel("x")], true],
    ["only the ending of an older execution", [ending("old", "Completed"), sentinel("x")], true],
    ["another execution", [ending("y", "Completed"), sentinel("y")], true],
    ["a hold", [ending("x", "Completed"), sentinel("x", { RespoolHeldBy: "purge" })], true],
    ["no sentinel", [ending("x", "Completed")], true],
  ])("for a Completed row over %s: %j → %s", ([, rows, expected]) => {
    const neighbour = { partitionKey: "0", rowKey: "0", cells: ending("x", "Completed")[1] };
    const page = [neighbour, ...rows.map(([rowKey, cells]) => ({ partitionKey: "a", rowKey, cells }))];
    const trace = fragmentsOf(page as never).get("a")!;
    expect(contradicts(trace, row({ runtimeStatus: "Completed" }))).toBe(expected);
    expect(contradicts(trace, undefined)).toBe(true);
    expect(contradicts(trace, row({ runtimeStatus: "Running" }))).toBe(false);
  });
});
