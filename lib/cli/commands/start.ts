import { InvalidArgumentError, type Command } from "commander";
import type { HostOptions } from "../../local/host.js";

const weekSeconds = 7 * 24 * 3600;

function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && +text >= least && +text <= most) return +text;
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

/** An unset shell variable gives an empty argument, which must not pass for a value. */
function notBlank(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It must not be empty.");
  return text;
}

export function addStartCommand(program: Command): void {
  program
    .command("start")
    .description("run the app on this machine, with embedded Azurite unless AzureWebJobsStorage is set")
    .option("--app <file>", "also load this entry file of your own", notBlank)
    .option(
      "--port <n>",
      "listen on this port of 127.0.0.1; 0 picks a free one",
      wholeNumber(0, 65_535),
      7071,
    )
    .option("--key <key>", "demand this function key", notBlank)
    .option(
      "--lease-seconds <n>",
      "how long a received message stays hidden",
      wholeNumber(1, weekSeconds),
      600,
    )
    .option("--attach <hubs>", "attach these hubs of the account in RESPOOL_CONNECTION, read-only", notBlank)
    .option("--writable", "let requests change the hubs of --attach")
    .action(async (options: HostOptions, command: Command) => {
      if (options.writable && options.attach === undefined)
        command.error("error: --writable needs --attach.");
      const { runHost } = await import("../../local/run.js");
      await runHost(options);
    });
}
