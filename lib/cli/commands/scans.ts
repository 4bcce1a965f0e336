import { scanPath } from "../../api/client.js";
import type { ScanStatus } from "../../api/replies/scans.js";
import { jsonLine, JsonText } from "../../util/json.js";
import type { CommandSpec } from "../command.js";
import { confirmForScan } from "../confirm.js";
import { badUsage } from "../errors.js";
import { exitCodeOf, finishScan, followScan } from "../follow.js";
import { jsonFlag } from "../input/files.js";
import type { Flags } from "../input/flags.js";
import { changeOptions, jobOptions, limitOption, tuningOf, tuningOptions } from "../input/shared-options.js";
import { readUpTo, resultsOf } from "../lists.js";
import { showScan } from "../output/scans.js";
import { abbreviate, formatTime } from "../output/text.js";

function driverOf(flags: Flags): { driver: string; parameters: unknown } {
  flags.atMostOne("--copy-to", "--driver");
  flags.atMostOne("--copy-to", "--parameters");
  const [destination, overwrite] = [flags.text("--copy-to"), flags.on("--overwrite")];
  if (destination !== undefined) return { driver: "copy", parameters: { destination, overwrite } };
  if (overwrite) throw badUsage("--overwrite needs --copy-to.", "Name the destination.");
  const parameters = jsonFlag(flags, "--parameters");
  return { driver: flags.text("--driver") ?? "count", parameters: parameters && new JsonText(parameters) };
}

export const scanCommands: CommandSpec[] = [
  {
    usage: "scan <table>",
    summary: "count a table's rows, copy it, or run a driver over it",
    options: {
      "--copy-to <table>": "copy it there",
      "--overwrite": "even if that table has rows",
      "--driver <name>": "run this driver of the app",
      "--parameters <json>": "for the driver, or @FILE",
      "--prefix <key>": "only partition keys that start so",
      "--lower-bound <key>": "only partition keys from this one",
      "--upper-bound <key>": "only partition keys below this one",
      ...tuningOptions,
      ...jobOptions,
    },
    async run(context, table) {
      const { client, flags, terminal } = context;
      const [prefix, lowerBound, upperBound] = ["--prefix", "--lower-bound", "--upper-bound"].map((f) =>
        flags.text(f),
      );
      const request = { table, ...driverOf(flags), prefix, lowerBound, upperBound, ...tuningOf(flags) };
      // Counting changes nothing. What any other driver does is not known here.
      if (request.driver !== "count" || flags.has("--dry-run")) {
        terminal.fields(
          Object.fromEntries(Object.entries(request).map(([name, value]) => [name, abbreviate(value, 200)])),
        );
        if (!(await context.confirm("Start this scan?", request))) return;
      }
      return finishScan(context, await client.post("scans", request));
    },
  },
  {
    usage: "scans [id]",
    summary: "list scans, sweeps and bulk jobs, or show one",
    options: { "--watch": "wait for that one to end", ...limitOption },
    async run(context, id?: string) {
      const { client, flags, terminal } = context;
      if (id !== undefined) {
        const now = await client.get<ScanStatus>(scanPath(id));
        const scan = flags.has("--watch") ? await followScan(context, now) : now;
        terminal.result(scan, showScan);
        return exitCodeOf(scan.state);
      }
      flags.refuse({ "--watch": "" }, "without a scan's id");
      const scans = await readUpTo(context, client.pages("scans", "scans"), flags.limit);
      terminal.result(scans, () => {
        if (scans.length === 0) terminal.line("There is no scan.");
        terminal.table(
          ["SCAN", "CREATED", "DRIVER", "OF", "STATE", "ROWS"],
          scans.map((s) => [
            s.id,
            formatTime(s.createdTime),
            s.driver,
            s.table ?? s.taskHub,
            s.state,
            s.rows,
          ]),
        );
      });
    },
  },
  {
    usage: "results <scan>",
    summary: "list a scan's results, one a line",
    options: limitOption,
    async run(context, id) {
      const results = await resultsOf(context, id, context.flags.limit);
      context.terminal.result(results, () => {
        for (const result of results) context.terminal.line(jsonLine(result));
      });
    },
  },
  {
    usage: "cancel <scan>",
    summary: "stop a scan; what it has done stays done",
    options: changeOptions,
    async run(context, id) {
      if (!(await confirmForScan(context, id, "Cancel it?"))) return;
      const scan = await context.client.post<ScanStatus>(`${scanPath(id)}/cancel`);
      context.terminal.result(scan, `The scan is ${scan.state}.`);
    },
  },
  {
    usage: "retry <scan>",
    summary: "run a scan's failed steps again",
    options: jobOptions,
    async run(context, id) {
      if (!(await confirmForScan(context, id, "Run its failed steps again?"))) return;
      return finishScan(context, await context.client.post(`${scanPath(id)}/retry`));
    },
  },
];
