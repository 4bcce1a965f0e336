import type { RepairPlan } from "../../api/replies/diagnosis.js";
import type { Operation } from "../../api/replies/operations.js";
import type { RewindPlan } from "../../api/replies/rewinds.js";
import { jobOptions, limitOption } from "../input/shared-options.js";
import { undoMany } from "./bulk-rewind.js";
import type { CommandSpec } from "../command.js";
import { exitCodes, RequestError } from "../errors.js";
import { exitOf, finishOperation, firstOf } from "../follow.js";
import { checkForce, showPlan, showRepairPlan } from "../output/plans.js";
import type { Terminal } from "../output/terminal.js";
import { brief, moment } from "../output/text.js";

const pathOf = (id: string): string => `operations/${encodeURIComponent(id.trim())}`;

/** It is easy to give an instance's id, or a scan's, where an operation's belongs. */
function explainUnknown(error: unknown): never {
  if (!(error instanceof RequestError) || error.status !== 404) throw error;
  const remedy = 'Find its id with "respool operations --instance ID". For a bulk rewind, add --scan.';
  throw new RequestError(error.status, error.code, error.message, remedy);
}

function showOperation(terminal: Terminal, operation: Operation): void {
  const { kind, plan, error } = operation;
  terminal.fields({
    Operation: operation.id,
    Kind: kind,
    Hub: operation.taskHub,
    Instance: operation.instanceId,
    State: operation.state,
    Created: moment(operation.createdTime),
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
    async run(session, id) {
      const { client, flags, terminal } = session;
      const request = {
        force: flags.on("--force"),
        sendersStopped: flags.on("--senders-stopped"),
        reason: flags.text("--reason"),
      };
      if (flags.has("--scan")) return undoMany(session, id, request);
      const planned = await client
        .post<{ plan: RewindPlan }>(`${pathOf(id)}/undo`, {
          ...request,
          dryRun: true,
        })
        .catch(explainUnknown);
      showPlan(terminal, planned.plan);
      checkForce(session, planned.plan);
      if (!(await session.agrees("Undo it?", planned))) return;
      return finishOperation(session, await client.post(`${pathOf(id)}/undo`, request));
    },
  },
  {
    usage: "operations [id]",
    summary: "list a hub's rewinds, undos and repairs, or show one",
    options: { "--instance <id>": "only those that changed this instance", ...limitOption },
    async run(session, id?: string) {
      const { client, flags, terminal } = session;
      if (id !== undefined) {
        const operation = await client.get<Operation>(pathOf(id));
        terminal.result(operation, () => showOperation(terminal, operation));
        return exitOf(operation.state);
      }
      const pages = client.pages<Operation>("operations", "operations", {
        instanceId: flags.text("--instance"),
      });
      const operations = await firstOf(session, pages, flags.limit);
      terminal.result(operations, () => {
        if (operations.length === 0) terminal.line("There is no operation.");
        terminal.table(
          ["OPERATION", "CREATED", "KIND", "INSTANCE", "STATE", "REASON"],
          operations.map((o) => [
            o.id,
            moment(o.createdTime),
            o.kind,
            o.instanceId,
            o.state,
            brief(o.reason),
          ]),
        );
      });
      return exitCodes.success;
    },
  },
];
