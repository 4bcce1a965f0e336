import type { ExitCode } from "./failure.js";
import type { Session } from "./session.js";

/** A client command. Options map commander's flags to their help. */
export interface CommandSpec {
  readonly usage: string;
  readonly summary: string;
  readonly options?: Readonly<Record<string, string>>;
  /** Gives nothing for success. */
  run(session: Session, ...args: string[]): Promise<ExitCode | undefined>;
}

export const changeOptions = {
  "-y, --yes": "do not ask first",
  "--dry-run": "show the plan and stop",
};

export const jobOptions = { ...changeOptions, "--no-wait": "return once the job has started" };

export const watchOption = { "--watch": "wait for the instance to end, and fail unless it completes" };

export const limitOption = { "--limit <n>": 'the most to list, or "all" (default 100)' };

export const graceOption = { "--grace-seconds <n>": "anything younger counts as work in flight" };
