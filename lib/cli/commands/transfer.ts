import { writeFileSync } from "node:fs";
import type { ExportDocument, ImportPlan } from "../../api/replies/exports.js";
import type { Operation } from "../../api/replies/operations.js";
import { messageOf } from "../../util/errors.js";
import type { CommandSpec } from "../command.js";
import { badUsage } from "../errors.js";
import { finishOperation } from "../follow.js";
import { readJsonText, readUserFile } from "../input/files.js";
import { jobOptions } from "../input/shared-options.js";
import type { Terminal } from "../output/terminal.js";
import { formatCount } from "../output/text.js";

const mostShown = 50;

/** Only its owner may read the file, since it holds payloads. */
function writeExport(path: string, document: ExportDocument, overwrite: boolean): void {
  try {
    writeFileSync(path, `${JSON.stringify(document, undefined, 1)}\n`, {
      flag: overwrite ? "w" : "wx",
      mode: 0o600,
    });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST")
      throw badUsage(`${path} exists already.`, "Name another file with --out, or add --force.");
    throw badUsage(`Cannot write ${path}: ${messageOf(error).replace(/,.*/s, "")}.`, "Check the path.");
  }
}

function showImportPlan(terminal: Terminal, { source, instances, warnings }: ImportPlan): void {
  terminal.line(`Exported from hub ${source.taskHub} at ${source.exportedTime}.`);
  terminal.table(
    ["INSTANCE", "NAME", "ROWS", "ARRIVES AS"],
    instances
      .slice(0, mostShown)
      .map(({ instanceId, name, rows, runtimeStatus }) => [instanceId, name, rows, runtimeStatus]),
  );
  if (instances.length > mostShown) terminal.line(`and ${instances.length - mostShown} more`);
  for (const { message } of warnings) terminal.line(`warning: ${message}`);
}

export const transferCommands: readonly CommandSpec[] = [
  {
    usage: "export <id>",
    summary: "write an instance and its descendants to a file, with all their payloads",
    options: {
      "--out <file>": "where; the default is ID.respool.json",
      "--no-descendants": "only the instance itself",
      "--force": "replace the file if it exists",
    },
    async run({ client, flags, terminal }, id: string) {
      const file =
        flags.text("--out") ?? `${id.replace(/[^\p{L}\p{N}_-]|^-/gu, "_").slice(0, 60)}.respool.json`;
      const query = { descendants: flags.has("--no-descendants") ? false : undefined };
      const document = await client.onInstance<ExportDocument>("GET", id, "/export", { query });
      writeExport(file, document, flags.has("--force"));
      const { instances, warnings } = document;
      for (const warning of warnings) terminal.note(`warning: ${warning}`);
      terminal.note(
        "The file holds every input, result and error in full. Keep it as safe as the hub itself.",
      );
      terminal.result(
        { file, instances: instances.length, warnings },
        `Wrote ${formatCount(instances.length, "instance")} to ${file}.`,
      );
      return undefined;
    },
  },
  {
    usage: "import <file>",
    summary: "bring an export into Respool's own hub; what had not ended arrives suspended",
    options: { "--reason <text>": "kept in the journal", ...jobOptions },
    async run(context, file: string) {
      const { client, flags, terminal } = context;
      const payload = readJsonText(
        readUserFile(file),
        file,
        'Give a whole file that "respool export" wrote.',
      );
      const send = async <T>(dryRun?: true): Promise<T> =>
        (
          await client.send<T>("POST", "imports", {
            payload,
            query: { dryRun, reason: flags.text("--reason") },
          })
        ).body;
      const planned = await send<{ plan: ImportPlan }>(true);
      showImportPlan(terminal, planned.plan);
      if (!(await context.confirm("Import?", planned))) return;
      return finishOperation(context, await send<Operation>());
    },
  },
];
