// Following long work to its end: operations, scans and instances.
import { operationPath, scanPath } from "../api/client.js";
import { jobHasEnded } from "../api/conventions.js";
import type { InstanceStatus } from "../api/replies/instances.js";
import type { Operation } from "../api/replies/operations.js";
import type { ScanStatus } from "../api/replies/scans.js";
import { hasEnded } from "../history/events.js";
import type { CommandContext } from "./context.js";
import { exitCodes, type ExitCode } from "./errors.js";
import { showInstance } from "./output/instances.js";
import { showScan } from "./output/scans.js";
import { abbreviate, formatCount } from "./output/text.js";

/** The app holds a poll this long, and answers sooner if the work ends. */
const poll = { wait: 2 };

interface Following<T> {
  read(): Promise<T>;
  hasEnded(value: T): boolean;
  progress(value: T): [done: number, total: number, text: string];
}

async function follow<T>({ terminal }: CommandContext, first: T, how: Following<T>): Promise<T> {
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

function followOperation(context: CommandContext, first: Operation): Promise<Operation> {
  return follow<Operation>(context, first, {
    read: () => context.client.get(operationPath(first.id), poll),
    hasEnded: jobHasEnded,
    progress: ({ id }) => [0, 1, `Operation ${id} is running`],
  });
}

export function followScan(context: CommandContext, first: ScanStatus): Promise<ScanStatus> {
  if (!jobHasEnded(first)) context.terminal.note(`Following scan ${first.id}. Ctrl-C leaves it running.`);
  return follow<ScanStatus>(context, first, {
    read: () => context.client.get(scanPath(first.id), poll),
    hasEnded: jobHasEnded,
    progress: ({ state, rows, steps: { open, done, failed } }) => [
      done + failed,
      done + failed + open,
      `${state}: ${formatCount(rows, "row")}; ${done} steps done, ${open} open, ${failed} failed`,
    ],
  });
}

export function readInstance({ client }: CommandContext, id: string, query = {}): Promise<InstanceStatus> {
  return client.onInstance("GET", id, "", { query });
}

export async function followInstance(context: CommandContext, id: string): Promise<InstanceStatus> {
  return follow(context, await readInstance(context, id), {
    read: () => readInstance(context, id, poll),
    hasEnded: ({ runtimeStatus }) => hasEnded(runtimeStatus),
    progress: ({ runtimeStatus, customStatus }) => [
      0,
      1,
      `${id} is ${runtimeStatus} ${abbreviate(customStatus)}`.trim(),
    ],
  });
}

export function followUnlessNoWait(context: CommandContext, scan: ScanStatus): Promise<ScanStatus> {
  return context.flags.has("--no-wait") ? Promise.resolve(scan) : followScan(context, scan);
}

/** Work that is still going on has not failed. */
export function exitCodeOf(state: string): ExitCode {
  return /^(failed|cancell?ed|terminated)$/i.test(state) ? exitCodes.failure : exitCodes.success;
}

/** Ends a command that started or changed a scan. */
export async function finishScan(context: CommandContext, started: ScanStatus): Promise<ExitCode> {
  const scan = await followUnlessNoWait(context, started);
  context.terminal.result(scan, showScan);
  return exitCodeOf(scan.state);
}

/** Ends a command that started an operation. Under `--watch` its JSON also has the ended `instance`. */
export async function finishOperation(context: CommandContext, started: Operation): Promise<ExitCode> {
  const { flags, terminal } = context;
  const operation = flags.has("--no-wait") ? started : await followOperation(context, started);
  const { id, kind, state, error } = operation;
  terminal.line(`The ${kind} ${state === "running" ? "is running" : state}: operation ${id}.`);
  if (error) terminal.note(`error: ${error.message} ${error.remedy}`);
  else if (kind === "rewind") terminal.line(`To take it back: respool undo ${id}`);
  const watched = flags.has("--watch") && state === "succeeded";
  const instance = watched ? await followInstance(context, operation.instanceId) : undefined;
  terminal.result({ ...operation, instance }, () => instance && showInstance(terminal, instance));
  return exitCodeOf(instance?.runtimeStatus ?? state);
}
