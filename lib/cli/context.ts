import { settingIn, type Environment } from "../settings/connection.js";
import { RespoolError } from "../util/errors.js";
import { unwrapped } from "../util/input.js";
import type { Runtime } from "../util/runtime.js";
import { CliClient } from "./client.js";
import { localAddress, parseAddress } from "./input/address.js";
import type { Flags } from "./input/flags.js";
import type { Streams, Terminal } from "./output/terminal.js";

/** What the command line takes from its process. Tests give their own. */
export interface CliProcess {
  readonly streams: Streams;
  readonly env: Environment;
  readonly runtime: Runtime;
}

export class UnconfirmedError extends RespoolError {
  constructor(remedy: string) {
    super("invalid", "unconfirmed", "Nothing was changed.", remedy);
  }
}

/** All that one run of a command works with. */
export class CommandContext {
  readonly client: CliClient;
  readonly runtime: Runtime;

  constructor(
    readonly flags: Flags,
    readonly terminal: Terminal,
    { env, runtime }: CliProcess,
  ) {
    const address = parseAddress(flags.text("--url") ?? settingIn(env, "RESPOOL_URL") ?? localAddress);
    const key = flags.text("--key") ?? address.key ?? settingIn(env, "RESPOOL_KEY");
    const hub = flags.text("--hub") ?? settingIn(env, "RESPOOL_TASK_HUB");
    this.client = new CliClient({ base: address.base, key: key && unwrapped(key), hub }, runtime);
    this.runtime = runtime;
  }

  /**
   * Asks before a change, whose plan the caller has shown, and throws unless the answer is yes. In a dry run it
   * writes the plan as the command's result, and gives false.
   */
  async confirm(question: string, plan: unknown): Promise<boolean> {
    const { flags, terminal, client } = this;
    if (flags.has("--dry-run")) {
      terminal.result(plan, "This was a dry run. Nothing was changed.");
      return false;
    }
    const { base, hub } = client.endpoint;
    const where = `${hub === undefined ? "" : `hub ${hub} at `}${new URL(base).host}`;
    const answer = flags.has("--yes") || (await terminal.ask(`${question} (${where})`));
    if (answer) return true;
    throw new UnconfirmedError(
      answer === undefined ? "There is no terminal to ask on: add --yes to go ahead." : "",
    );
  }
}
