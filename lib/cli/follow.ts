// Following long work to its end: operations, scans and instances.
import type { InstanceStatus } from "../api/replies/instances.js";
import type { Operation } from "../api/replies/operations.js";
import type { ScanStatus } from "../api/replies/scans.js";
import { hasEnded } from "../history/events.js";
import { exitCodes, type ExitCode } from "./errors.js";
import type { Session } from "./context.js";
import type { Terminal } from "./output/terminal.js";
import { brief, counted, moment } from "./output/text.js";

/** The app holds a poll this long, and answers sooner if the work ends. */
export const poll = { wait: 2 };

interface Following<T> {
  read(): Promise<T>;
  hasEnded(value: T): boolean;
  progress(value: T): [done: number, total: number, text: string];
}

async function follow<T>({ terminal }: Session, first: T, how: Following<T>): Promise<T> {
  if (how.hasEnded(first)) return first;
  const progress = terminal.progress();
  try {
    let value = first;
    for (; !how.hasEnded(value); value = await how.read()) progress.update(...how.progress(value));
    return value;
  } finally {
    progress.stop();
  }
}

export function followOperation(session: Session, first: Operation): Promise<Operation> {
  return follow(session, first, {
    read: () => session.client.get(`operations/${first.id}`, poll),
    hasEnded: ({ state }) => state !== "running",
    progress: ({ id }) => [0, 1, `Operation ${id} is running`],
  });
}

export function followScan(session: Session, first: ScanStatus): Promise<ScanStatus> {
  const isOver = ({ state }: ScanStatus): boolean => state !== "running" && state !== "stalled";
  if (!isOver(first)) session.terminal.note(`Following scan ${first.id}. Ctrl-C leaves it running.`);
  return follow(session, first, {
    read: () => session.client.get(`scans/${first.id}`, poll),
    hasEnded: isOver,
    progress: ({ state, rows, steps: { open, done, failed } }) => [
      done + failed,
      done + failed + open,
      `${state}: ${counted(rows, "row")}; ${done} steps done, ${open} open, ${failed} failed`,
    ],
  });
}

export function readInstance({ client }: Session, id: string, query = {}): Promise<InstanceStatus> {
  return client.onInstance("GET", id, "", { query });
}

export async function followInstance(session: Session, id: string): Promise<InstanceStatus> {
  return follow(session, await readInstance(session, id), {
    read: () => readInstance(session, id, poll),
    hasEnded: ({ runtimeStatus }) => hasEnded(runtimeStatus),
    progress: ({ runtimeStatus, customStatus }) => [
      0,
      1,
      `${id} is ${runtimeStatus} ${brief(customStatus)}`.trim(),
    ],
  });
}

/** Under `--no-wait`, the scan as it started. */
export function settled(session: Session, scan: ScanStatus): Promise<ScanStatus> {
  return session.flags.has("--no-wait") ? Promise.resolve(scan) : followScan(session, scan);
}

/** Work that is still going on has not failed. */
export function exitOf(state: string): ExitCode {
  return /^(failed|cancell?ed|terminated)$/i.test(state) ? exitCodes.failure : exitCodes.success;
}

export function showInstance(terminal: Terminal, instance: InstanceStatus): void {
  terminal.fields({
    Instance: instance.instanceId,
    Name: instance.name,
    Status: instance.runtimeStatus,
    Created: moment(instance.createdTime),
    Updated: moment(instance.lastUpdatedTime),
    Input: brief(instance.input, 2000),
    "Custom status": brief(instance.customStatus, 2000),
    [instance.runtimeStatus === "Failed" ? "Error" : "Output"]: brief(instance.output, 2000),
  });
}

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
    scan.failures.map(({ step, error }) => [brief(step, 60), error]),
  );
  if (scan.state === "failed") terminal.line(`Once the cause is fixed: respool retry ${scan.id}`);
}

/** Ends a command that started or changed a scan. */
export async function finishScan(session: Session, started: ScanStatus): Promise<ExitCode> {
  const scan = await settled(session, started);
  session.terminal.result(scan, () => showScan(session.terminal, scan));
  return exitOf(scan.state);
}

/** Ends a command that started an operation. Under `--watch` its JSON also has the ended `instance`. */
export async function finishOperation(session: Session, started: Operation): Promise<ExitCode> {
  const { flags, terminal } = session;
  const operation = flags.has("--no-wait") ? started : await followOperation(session, started);
  const { id, kind, state, error } = operation;
  terminal.line(`The ${kind} ${state === "running" ? "is running" : state}: operation ${id}.`);
  if (error) terminal.note(`error: ${error.message} ${error.remedy}`);
  else if (kind === "rewind") terminal.line(`To take it back: respool undo ${id}`);
  const watched = flags.has("--watch") && state === "succeeded";
  const instance = watched ? await followInstance(session, operation.instanceId) : undefined;
  terminal.result({ ...operation, instance }, () => instance && showInstance(terminal, instance));
  return exitOf(instance?.runtimeStatus ?? state);
}

/** Reads no more pages than the limit needs, and says so if it left anything out. */
export async function firstOf<T>(
  { terminal }: Session,
  pages: AsyncIterable<T[]>,
  limit: number,
): Promise<T[]> {
  const items: T[] = [];
  for await (const page of pages) {
    items.push(...page);
    if (items.length <= limit) continue;
    terminal.note(`There are more than these ${limit}. Raise --limit, or give --limit all.`);
    return items.slice(0, limit);
  }
  return items;
}
