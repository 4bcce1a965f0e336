import { RespoolError } from "../util/errors.js";
import { Session, Unconfirmed, type Surroundings } from "./context.js";
import { badUsage, exitCodes, RequestError, type ExitCode } from "./errors.js";
import { Flags } from "./input/flags.js";
import { Terminal } from "./output/terminal.js";

/** A client command. Options map commander's flags to their help. */
export interface CommandSpec {
  readonly usage: string;
  readonly summary: string;
  readonly options?: Readonly<Record<string, string>>;
  /** Gives nothing for success. */
  run(session: Session, ...args: string[]): Promise<ExitCode | undefined>;
}

export async function runInSession(
  spec: CommandSpec,
  args: readonly string[],
  options: Readonly<Record<string, unknown>>,
  surroundings: Surroundings,
): Promise<ExitCode> {
  const flags = new Flags(options, surroundings.runtime.now());
  const terminal = new Terminal(surroundings.streams, flags.has("--json"));
  try {
    if (args.includes("")) throw badUsage("An argument is empty.", "Check the variable that it came from.");
    return (await spec.run(new Session(flags, terminal, surroundings), ...args)) ?? exitCodes.success;
  } catch (error) {
    if (!(error instanceof RespoolError || error instanceof RequestError)) throw error;
    const { code, message, remedy } = error;
    const unconfirmed = error instanceof Unconfirmed;
    terminal.note(`${unconfirmed ? "" : "error: "}${message} ${remedy}`.trim());
    terminal.result({ error: { code, message, remedy } }, () => undefined);
    return unconfirmed ? exitCodes.unconfirmed : exitCodes.failure;
  }
}
