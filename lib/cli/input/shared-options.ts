// Options that several commands take. Each maps its flags, as commander writes them, to its help.
import type { Flags } from "./flags.js";

export const changeOptions = {
  "-y, --yes": "do not ask first",
  "--dry-run": "show the plan and stop",
};

export const jobOptions = { ...changeOptions, "--no-wait": "return once the job has started" };

export const watchOption = { "--watch": "wait for the instance to end, and fail unless it completes" };

export const limitOption = { "--limit <n>": 'the most to list, or "all" (default 100)' };

export const graceOption = { "--grace-seconds <n>": "anything younger counts as work in flight" };

export const tuningOptions = {
  "--serial": "read one key range after another",
  "--max-requests-per-second <n>": "the most load to put on storage",
};

export function tuningOf(flags: Flags): object {
  return {
    strategy: flags.on("--serial") && "serial",
    maxRequestsPerSecond: flags.integer("--max-requests-per-second"),
  };
}
