import { settingIn, type Environment } from "../settings/connection.js";
import { RespoolError } from "../util/errors.js";
import { unwrapped } from "../util/input.js";
import type { Runtime } from "../util/runtime.js";
import { localAddress, parseAddress } from "./input/address.js";
import { Client } from "./client.js";
import { Flags } from "./input/flags.js";
import { Terminal, type Streams } from "./output/terminal.js";

export interface Surroundings {
  readonly streams: Streams;
  readonly env: Environment;
  readonly runtime: Runtime;
}

export class Unconfirmed extends RespoolError {
  constructor(remedy: string) {
    super("invalid", "unconfirmed", "Nothing was changed.", remedy);
  }
}

/** All that one run of a command works with. */
export class Session {
  readonly client: Client;
  readonly runtime: Runtime;

  constructor(
    readonly flags: Flags,
    readonly terminal: Terminal,
    { env, runtime }: Surroundings,
  ) {
    const address = parseAddress(flags.text("--url") ?? settingIn(env, "RESPOOL_URL") ?? localAddress);
    const key = flags.text("--key") ?? address.key ?? settingIn(env, "RESPOOL_KEY");
    const hub = flags.text("--hub") ?? settingIn(env, "RESPOOL_TASK_HUB");
    this.client = new Client({ ...address, key: key && unwrapped(key) }, hub, runtime);
    this.runtime = runtime;
  }

  /**
   * Stands between a plan, which the caller has shown, and its change. False ends a dry run, whose JSON result is
   * the plan. Without a yes it throws.
   */
  async agrees(question: string, plan: unknown): Promise<boolean> {
    const { flags, terminal, client } = this;
    if (flags.has("--dry-run")) {
      terminal.result(plan, () => terminal.line("This was a dry run. Nothing was changed."));
      return false;
    }
    const where = `${client.hub === undefined ? "" : `hub ${client.hub} at `}${new URL(client.address.base).host}`;
    const answer = flags.has("--yes") || (await terminal.ask(`${question} (${where})`));
    if (answer) return true;
    throw new Unconfirmed(
      answer === undefined ? "There is no terminal to ask on: add --yes to go ahead." : "",
    );
  }
}
