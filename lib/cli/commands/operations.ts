import { ApiError, operationPath } from "../../api/client.js";
import type { RepairPlan } from "../../api/replies/diagnosis.js";
import type { Operation } from "../../api/replies/operations.js";
import type { RewindPlan } from "../../api/replies/rewinds.js";
import type { CommandSpec } from "../command.js";
import { confirmPlan } from "../confirm.js";
import { exitCodeOf, finishOperation } from "../follow.js";
import { jobOptions, limitOption } from "../input/shared-options.js";
import { readUpTo } from "../lists.js";
import { showRepairPlan } from "../output/findings.js";
import { showPlan } from "../output/plans.js";
import type { Terminal } from "../output/terminal.js";
import { abbreviate, formatTime } from "../output/text.js";
import { undoMany } from "./bulk-rewind.js";

/** It is easy to give an instance's id, or a scan's, where an operation's belongs. */
function explainUnknown(error: unknown): never {
  if (!(error instanceof ApiError) || error.status !== 404) throw error;
  const remedy = 'Find its id with "respool operations --instance ID". For a bulk rewind, add --scan.';
  throw new ApiError({ code: error.code, message: error.message, remedy }, error.status);
}

function showOperation(terminal: Terminal, operation: Operation): void {
  const { kind, plan, error } = operation;
  terminal.fields({
    Operation: operation.id,
    Kind: kind,
    Hub: operation.taskHub,
    Instance: operation.instanceId,
    State: operation.state,
    Created: formatTime(operation.createdTime),
    By: operation.caller,
    Reason: operation.reason,
    Error: error && `${error.message} ${error.remedy}`,
  });
  if (kind === "repair") showRepairPlan(terminal, plan as RepairPlan);
  else showPlan(terminal, plan as RewindPlan);
}

export const operationCommands: CommandSpec[] = [
  {
    usage: "undo <id>",
    summary: "take back a rewind or a repair, by the id of its operation",
    options: {
      "--scan": "the id is that of a bulk rewind",
      "--force": "also discard what the instance has recorded since",
      "--senders-stopped": "on an attached hub: nothing signals it until its old work has ended",
      "--reason <text>": "kept in the journal",
      ...jobOptions,
    },
    async run(context, id) {
      const { client, flags } = context;
      const request = {
        force: flags.on("--force"),
        sendersStopped: flags.on("--senders-stopped"),
        reason: flags.text("--reason"),
      };
      if (flags.has("--scan")) return undoMany(context, id, request);
      const path = `${operationPath(id)}/undo`;
      const planned = await client
        .post<{ plan: RewindPlan }>(path, { ...request, dryRun: true })
        .catch(explainUnknown);
      if (!(await confirmPlan(context, "Undo it?", planned))) return;
      return finishOperation(context, await client.post(path, request));
    },
  },
  {
    usage: "operations [id]",
    summary: "list a hub's rewinds, undos and repairs, or show one",
    options: { "--instance <id>": "only those that changed this instance", ...limitOption },
    async run(context, id?: string) {
      const { client, flags, terminal } = context;
      if (id !== undefined) {
        const operation = await client.get<Operation>(operationPath(id));
        terminal.result(operation, showOperation);
        return exitCodeOf(operation.state);
      }
      const pages = client.pages("operations", "operations", { instanceId: flags.text("--instance") });
      const operations = await readUpTo(context, pages, flags.limit);
      terminal.result(operations, () => {
        if (operations.length === 0) terminal.line("There is no operation.");
        terminal.table(
          ["OPERATION", "CREATED", "KIND", "INSTANCE", "STATE", "REASON"],
          operations.map((o) => [
            o.id,
            formatTime(o.createdTime),
            o.kind,
            o.instanceId,
            o.state,
            abbreviate(o.reason),
          ]),
        );
      });
    },
  },
];
