import type { ScanStatus } from "../../api/replies/scans.js";
import type { FailureGroup } from "../../api/replies/triage.js";
import type { CommandSpec } from "../command.js";
import { exitCodes } from "../errors.js";
import { exitCodeOf, followScan } from "../follow.js";
import { bulkFilterOf, bulkFilterOptions } from "../input/filter.js";
import { limitOption, tuningOf, tuningOptions } from "../input/shared-options.js";
import { resultsOf } from "../lists.js";
import { showScan } from "../output/scans.js";
import type { Terminal } from "../output/terminal.js";
import { formatCount, formatTime } from "../output/text.js";

function showGroup(terminal: Terminal, group: FailureGroup): void {
  const { signature, name, task, message, count, firstTime, lastTime, examples } = group;
  const place = signature === undefined ? "" : ` in ${name}${task === undefined ? "" : `, at ${task}`}`;
  terminal.line(`${formatCount(count, "failure")}${place}`);
  terminal.fields({
    "  Error": message,
    "  Signature": signature,
    "  When": count === 1 ? formatTime(firstTime) : `${formatTime(firstTime)} to ${formatTime(lastTime)}`,
    "  Examples": examples.join(", "),
  });
}

export const triageCommand: CommandSpec = {
  usage: "triage",
  summary: "group the failed instances by their cause",
  options: { ...bulkFilterOptions, ...limitOption, ...tuningOptions },
  async run(context) {
    const { client, flags, terminal } = context;
    const { limit } = flags;
    const request = { filter: await bulkFilterOf(context), ...tuningOf(flags) };
    const scan = await followScan(context, await client.post<ScanStatus>("triage", request));
    const groups = await resultsOf<FailureGroup>(context, scan.id, limit);
    terminal.result({ ...scan, groups }, () => {
      for (const group of groups) showGroup(terminal, group);
      if (scan.state !== "completed") showScan(terminal, scan);
      else if (groups.length === 0)
        terminal.line(`No instance${scan.partial ? " that matches" : ""} has failed.`);
      else terminal.line("To rewind one group: respool rewind --signature SIGNATURE --reason REASON");
    });
    return exitCodeOf(scan.state) || (groups.length > 0 ? exitCodes.problemsFound : exitCodes.success);
  },
};
