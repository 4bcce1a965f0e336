import { ApiError } from "../api/client.js";
import { RespoolError } from "../util/errors.js";
import { CommandContext, UnconfirmedError, type CliProcess } from "./context.js";
import { badUsage, exitCodes, type ExitCode } from "./errors.js";
import { Flags } from "./input/flags.js";
import { Terminal } from "./output/terminal.js";

/** A client command. Options map commander's flags to their help. */
export interface CommandSpec {
  readonly usage: string;
  readonly summary: string;
  readonly options?: Readonly<Record<string, string>>;
  /** No exit code means success. */
  run(context: CommandContext, ...args: string[]): Promise<ExitCode | undefined>;
}

export async function runClientCommand(
  spec: CommandSpec,
  args: readonly string[],
  options: Readonly<Record<string, unknown>>,
  cliProcess: CliProcess,
): Promise<ExitCode> {
  const flags = new Flags(options, cliProcess.runtime.now());
  const terminal = new Terminal(cliProcess.streams, flags.has("--json"));
  try {
    if (args.includes("")) throw badUsage("An argument is empty.", "Check the variable that it came from.");
    return (await spec.run(new CommandContext(flags, terminal, cliProcess), ...args)) ?? exitCodes.success;
  } catch (error) {
    if (!(error instanceof RespoolError || error instanceof ApiError)) throw error;
    const { code, message, remedy } = error;
    const unconfirmed = error instanceof UnconfirmedError;
    terminal.note(`${unconfirmed ? "" : "error: "}${message} ${remedy}`.trim());
    terminal.result({ error: { code, message, remedy } });
    return unconfirmed ? exitCodes.unconfirmed : exitCodes.failure;
  }
}
