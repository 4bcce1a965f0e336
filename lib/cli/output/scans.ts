import type { ScanStatus } from "../../api/replies/scans.js";
import type { Terminal } from "./terminal.js";
import { abbreviate } from "./text.js";

export function showScan(terminal: Terminal, scan: ScanStatus): void {
  const { open, done, failed } = scan.steps;
  terminal.fields({
    Scan: scan.id,
    State: scan.state,
    Driver: scan.driver,
    Table: scan.table,
    Hub: scan.taskHub,
    Rows: scan.rows,
    Steps: `${done} done, ${open} open, ${failed} failed`,
    Counts: Object.entries(scan.counters)
      .map(([name, count]) => `${name} ${count}`)
      .join(", "),
    Results: scan.results || undefined,
  });
  terminal.table(
    ["FAILED STEP", "ERROR"],
    scan.failures.map(({ step, error }) => [abbreviate(step, 60), error]),
  );
  if (scan.state === "failed") terminal.line(`Once the cause is fixed: respool retry ${scan.id}`);
}

const mostShown = 50;

export function showFirst<T>(
  terminal: Terminal,
  scan: ScanStatus,
  results: readonly T[],
  show: (first: T[]) => void,
): void {
  show(results.slice(0, mostShown));
  const more = results.length - mostShown;
  if (more > 0) terminal.line(`and ${more} more: respool results ${scan.id} --limit all`);
}
