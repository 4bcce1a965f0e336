import { findingKinds } from "../../api/finding-kinds.js";
import type { RepairPlan } from "../../api/replies/diagnosis.js";
import type { ReplayOutcome } from "../../api/replies/instances.js";
import type { CommandSpec } from "../command.js";
import { exitCodes } from "../errors.js";
import { finishOperation } from "../follow.js";
import { changeOptions, graceOption, jobOptions, watchOption } from "../input/shared-options.js";
import { showRepairPlan } from "../output/findings.js";

export const repairCommands: CommandSpec[] = [
  {
    usage: "replay <id>",
    summary: "rebuild an instance's status from its history; no activity runs",
    options: changeOptions,
    async run(context, id) {
      const { client, terminal } = context;
      const replay = (dryRun: boolean): Promise<ReplayOutcome> =>
        client.onInstance("POST", id, "/replay", { body: { dryRun } });
      let outcome = await replay(true);
      terminal.fields({
        "Status says": outcome.before?.runtimeStatus ?? "nothing: its row is missing",
        "History says": outcome.after?.runtimeStatus,
        Code:
          outcome.mismatch ??
          (outcome.replayed ? "fits the history" : "is not in this app, so it was not run"),
      });
      if (outcome.changed) {
        if (!(await context.confirm("Rewrite its status?", outcome))) return exitCodes.problemsFound;
        outcome = await replay(false);
      }
      const { changed, mismatch } = outcome;
      terminal.result(outcome, changed ? "Its status is rewritten." : "Its status is right.");
      return mismatch === undefined ? exitCodes.success : exitCodes.problemsFound;
    },
  },
  {
    usage: "repair <id>",
    summary: "repair what diagnose finds",
    options: {
      "--kinds <list>": "only these kinds of finding",
      "--reason <text>": "kept in the journal",
      ...graceOption,
      ...watchOption,
      ...jobOptions,
    },
    async run(context, id) {
      const { client, flags, terminal } = context;
      flags.atMostOne("--watch", "--no-wait");
      const request = {
        kinds: flags.choices("--kinds", findingKinds),
        graceSeconds: flags.integer("--grace-seconds", 0),
        reason: flags.text("--reason"),
      };
      const planned = await client.onInstance<{ plan: RepairPlan }>("POST", id, "/repair", {
        body: { ...request, dryRun: true },
      });
      const { repairs, skipped } = planned.plan;
      showRepairPlan(terminal, planned.plan);
      const left = skipped.length > 0 ? exitCodes.problemsFound : exitCodes.success;
      if (repairs.length === 0) {
        terminal.result(planned, "There is nothing to repair.");
        return left;
      }
      if (!(await context.confirm("Repair it?", planned))) return exitCodes.problemsFound;
      // Only the kinds that were shown.
      const body = { ...request, kinds: [...new Set(repairs.map(({ kind }) => kind))] };
      return (
        (await finishOperation(context, await client.onInstance("POST", id, "/repair", { body }))) || left
      );
    },
  },
];
