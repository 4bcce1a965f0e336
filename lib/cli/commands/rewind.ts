import type { RewindPlan } from "../../api/replies/rewinds.js";
import type { EveryRewindField } from "../../api/rewind-options.js";
import { JsonText } from "../../util/json.js";
import type { CommandSpec } from "../command.js";
import { confirmPlan } from "../confirm.js";
import { badUsage } from "../errors.js";
import { finishOperation } from "../follow.js";
import { jsonFlag } from "../input/files.js";
import type { Flags } from "../input/flags.js";
import { jobOptions, watchOption } from "../input/shared-options.js";
import { bulkOptions, rewindMany } from "./bulk-rewind.js";

function pointOf(flags: Flags): unknown {
  flags.atMostOne("--to", "--to-activity", "--to-time");
  const [activity, occurrence] = [flags.text("--to-activity"), flags.integer("--occurrence")];
  if (activity !== undefined) return { activity, occurrence };
  if (occurrence !== undefined) throw badUsage("--occurrence needs --to-activity.", "Name the activity.");
  if (flags.has("--to-time")) return { time: flags.time("--to-time") };
  if (/^\s*[+-]?\d/.test(flags.text("--to") ?? "")) return { index: flags.integer("--to", 0) };
  const word = flags.text("--to")?.trim().toLowerCase();
  if (word === undefined || ["failure", "start", "end"].includes(word)) return word;
  throw badUsage(
    '--to takes failure, start, end, or an index that "respool history" shows.',
    "For an activity use --to-activity, and for a time --to-time.",
  );
}

function requestOf(flags: Flags): EveryRewindField & { reason: string } {
  const reason = flags.text("--reason") ?? (flags.has("--dry-run") ? "Dry run" : undefined);
  if (reason === undefined) throw badUsage("A rewind needs --reason.", "Say why: the journal keeps it.");
  flags.atMostOne("--keep-events", "--drop-events");
  flags.atMostOne("--result", "--fail-with");
  const json = (flag: string): JsonText | undefined => {
    const text = jsonFlag(flags, flag);
    return text === undefined ? undefined : new JsonText(text);
  };
  return {
    reason,
    result: json("--result"),
    error: flags.text("--fail-with"),
    input: json("--input"),
    suspended: flags.on("--suspended"),
    to: pointOf(flags),
    keepResults: flags.has("--drop-results") ? false : undefined,
    keepEvents: flags.has("--drop-events") ? false : flags.on("--keep-events"),
    timers: flags.choice("--timers", ["restart", "keep"]),
    children: flags.choice("--children", ["resume", "restart"]),
    force: flags.on("--force"),
    sendersStopped: flags.on("--senders-stopped"),
  };
}

export const rewindCommand: CommandSpec = {
  usage: "rewind [id]",
  summary: "take an instance, or all that match, back to a point, from which they run on",
  options: {
    "--reason <text>": "why; required, and kept in the journal",
    "--to <point>": "to just before: failure (the default), start, end, or an index of its history",
    "--to-activity <name>": "to just before this activity",
    "--occurrence <n>": "which call of it, from 1; the default is the last",
    "--to-time <time>": "to just before this time",
    "--result <json>": "give the task at the point this result, or @FILE, in place of running it",
    "--fail-with <message>": "give it this error instead",
    "--input <json>": "the instance's corrected input, or @FILE",
    "--suspended": "run nothing until it is resumed",
    "--drop-results": "also discard later successes of tasks scheduled before the point",
    "--keep-events": "keep every external event received after the point",
    "--drop-events": "keep none of them",
    "--timers <how>": "an overdue timer runs again (restart, the default) or fires at once (keep)",
    "--children <how>": "resume (the default) or restart",
    "--force": "even if it has not ended, or an ancestor is not Failed",
    "--senders-stopped": "on an attached hub: nothing signals it until its old work has ended",
    ...watchOption,
    ...bulkOptions,
    ...jobOptions,
  },
  async run(context, id?: string) {
    const { client, flags } = context;
    const request = requestOf(flags);
    if (id === undefined) {
      flags.refuse(watchOption, "to many instances");
      return rewindMany(context, request);
    }
    if (flags.has("--error"))
      throw badUsage(
        "--error is a filter, for many instances.",
        "To give the task an error, use --fail-with.",
      );
    flags.refuse(bulkOptions, "to one instance");
    flags.atMostOne("--watch", "--no-wait");
    const planned = await client.onInstance<{ plan: RewindPlan }>("POST", id, "/rewind", {
      body: { ...request, dryRun: true },
    });
    if (!(await confirmPlan(context, "Rewind?", planned))) return;
    // The yes was for this plan. If the instance moved on while it was being read, the app refuses.
    const body = { ...request, expectedVersion: planned.plan.instances[0]?.version };
    return finishOperation(context, await client.onInstance("POST", id, "/rewind", { body }));
  },
};
