import { Command, CommanderError } from "commander";
import { createRequire } from "node:module";
import type { CommandSpec } from "./command.js";
import { checkCommand } from "./commands/check.js";
import { entityCommands } from "./commands/entities.js";
import { instanceCommands } from "./commands/instances.js";
import { managementCommands } from "./commands/management.js";
import { operationCommands } from "./commands/operations.js";
import { poisonCommands } from "./commands/poison.js";
import { purgeCommand } from "./commands/purge.js";
import { repairCommands } from "./commands/repair.js";
import { retentionCommand } from "./commands/retention.js";
import { rewindCommand } from "./commands/rewind.js";
import { scanCommands } from "./commands/scans.js";
import { addStartCommand } from "./commands/start.js";
import { sweepCommand } from "./commands/sweep.js";
import { transferCommands } from "./commands/transfer.js";
import { triageCommand } from "./commands/triage.js";
import { verifyCommand } from "./commands/verify.js";
import type { CliProcess } from "./context.js";
import { exitCodes, type ExitCode } from "./errors.js";
import { escapeControls } from "./output/text.js";

const groups: Readonly<Record<string, readonly CommandSpec[]>> = {
  "Look:": [checkCommand, ...instanceCommands, triageCommand, verifyCommand],
  "Repair:": [rewindCommand, ...repairCommands, sweepCommand, ...operationCommands, ...poisonCommands],
  "Scan:": scanCommands,
  "Manage:": [...managementCommands, ...transferCommands, purgeCommand, retentionCommand],
  "Entities:": entityCommands,
};

const connectionOptions = {
  "--url <address>": "the app; else RESPOOL_URL, else http://127.0.0.1:7071/api",
  "--key <key>": "its function key; else RESPOOL_KEY",
  "--hub <name>": "the task hub; else RESPOOL_TASK_HUB, else Respool's own",
  "--json": "write the result as JSON",
};

export async function runCommand(args: readonly string[], cliProcess: CliProcess): Promise<ExitCode> {
  const { stdout, stderr } = cliProcess.streams;
  const { version, description } = createRequire(import.meta.url)("respool/package.json") as {
    version: string;
    description: string;
  };
  const program = new Command("respool")
    .description(description)
    .version(version)
    .addHelpText("after", "\nExit codes: 0 success, 1 failure, 2 findings, 3 not confirmed.")
    .exitOverride()
    .configureOutput({
      writeOut: (text) => stdout.write(text),
      writeErr: (text) => stderr.write(text),
      outputError: (text, write) => write(`${asOneLine(text)}\n`),
    });
  addStartCommand(program);

  let exitCode: ExitCode = exitCodes.success;
  for (const [heading, specs] of Object.entries(groups)) {
    program.commandsGroup(heading);
    for (const spec of specs) {
      const command = program.command(spec.usage).description(spec.summary);
      addOptions(command, { ...spec.options, ...connectionOptions });
      command.action(async () => {
        // Loaded late, so that the host starts without the libraries that draw tables.
        const { runClientCommand } = await import("./command.js");
        exitCode = await runClientCommand(spec, command.args, command.opts(), cliProcess);
      });
    }
  }
  try {
    await program.parseAsync(args, { from: "user" });
    return exitCode;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return error.exitCode === 0 ? exitCodes.success : exitCodes.failure;
  }
}

/** The values of a repeated list option are joined. Any other repeat is refused, as one value would be lost. */
function addOptions(command: Command, options: Readonly<Record<string, string>>): void {
  for (const [flags, help] of Object.entries(options)) {
    const [name = "", value] = flags.split(" <");
    if (value === undefined) command.option(flags, help);
    else {
      command.option(flags, help, (text: string, earlier: string | undefined) => {
        // An unset shell variable gives an empty argument, which must never widen a filter.
        if (text.trim() === "") command.error(`error: ${name} must not be empty.`);
        if (earlier !== undefined && value !== "list>") command.error(`error: ${name} is given twice.`);
        // With its value missing, it would swallow the next flag, which may be --dry-run.
        if (/^--[a-z-]+$/.test(text)) command.error(`error: ${name} needs a value before ${text}.`);
        return earlier === undefined ? text : `${earlier},${text}`;
      });
    }
  }
}

/** Commander quotes a mistyped `--flag=value` whole, and the value may be a key. */
function asOneLine(error: string): string {
  const line = error.replace(/(unknown option '[^=']*)=.*'/, "$1'").trim();
  return escapeControls(line.replaceAll("\n", " "));
}
