import type { ScanStatus } from "../../api/replies/scans.js";
import { JsonText } from "../../util/json.js";
import type { CommandSpec } from "../command.js";
import { badUsage, exitCodes } from "../errors.js";
import { jsonFlag } from "../input/files.js";
import type { Flags } from "../input/flags.js";
import { exitOf, finishScan, firstOf, followScan, showScan } from "../follow.js";
import type { Session } from "../context.js";
import { changeOptions, jobOptions, limitOption, tuningOf, tuningOptions } from "../input/shared-options.js";
import type { Terminal } from "../output/terminal.js";
import { brief, jsonLine, moment } from "../output/text.js";

export function scanPath(id: string): string {
  return `scans/${encodeURIComponent(id.trim())}`;
}

export function resultsOf<T>(session: Session, id: string, limit = Infinity): Promise<T[]> {
  return firstOf(session, session.client.pages<T>(`${scanPath(id)}/results`, "results"), limit);
}

const mostShown = 50;

export function showFirst<T>(
  terminal: Terminal,
  scan: ScanStatus,
  results: readonly T[],
  show: (first: T[]) => void,
): void {
  show(results.slice(0, mostShown));
  const more = results.length - mostShown;
  if (more > 0) terminal.line(`and ${more} more: respool results ${scan.id} --limit all`);
}

function driverOf(flags: Flags): { driver: string; parameters: unknown } {
  flags.atMostOne("--copy-to", "--driver");
  flags.atMostOne("--copy-to", "--parameters");
  const [destination, overwrite] = [flags.text("--copy-to"), flags.on("--overwrite")];
  if (destination !== undefined) return { driver: "copy", parameters: { destination, overwrite } };
  if (overwrite) throw badUsage("--overwrite needs --copy-to.", "Name the destination.");
  const parameters = jsonFlag(flags, "--parameters");
  return {
    driver: flags.text("--driver") ?? "count",
    parameters: parameters && new JsonText(parameters),
  };
}

async function agreesOn(session: Session, id: string, question: string): Promise<boolean> {
  const scan = await session.client.get<ScanStatus>(scanPath(id));
  showScan(session.terminal, scan);
  return session.agrees(question, scan);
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
    async run(session, table) {
      const { client, flags, terminal } = session;
      const [prefix, lowerBound, upperBound] = ["--prefix", "--lower-bound", "--upper-bound"].map((f) =>
        flags.text(f),
      );
      const request = { table, ...driverOf(flags), prefix, lowerBound, upperBound, ...tuningOf(flags) };
      // Counting changes nothing. What any other driver does is not known here.
      if (request.driver !== "count" || flags.has("--dry-run")) {
        terminal.fields(
          Object.fromEntries(Object.entries(request).map(([name, value]) => [name, brief(value, 200)])),
        );
        if (!(await session.agrees("Start this scan?", request))) return;
      }
      return finishScan(session, await client.post("scans", request));
    },
  },
  {
    usage: "scans [id]",
    summary: "list scans, sweeps and bulk jobs, or show one",
    options: { "--watch": "wait for that one to end", ...limitOption },
    async run(session, id?: string) {
      const { client, flags, terminal } = session;
      if (id !== undefined) {
        const now = await client.get<ScanStatus>(scanPath(id));
        const scan = flags.has("--watch") ? await followScan(session, now) : now;
        terminal.result(scan, () => showScan(terminal, scan));
        return exitOf(scan.state);
      }
      flags.refuse({ "--watch": "" }, "without a scan's id");
      const scans = await firstOf(session, client.pages<ScanStatus>("scans", "scans"), flags.limit);
      terminal.result(scans, () => {
        if (scans.length === 0) terminal.line("There is no scan.");
        terminal.table(
          ["SCAN", "CREATED", "DRIVER", "OF", "STATE", "ROWS"],
          scans.map((s) => [s.id, moment(s.createdTime), s.driver, s.table ?? s.taskHub, s.state, s.rows]),
        );
      });
      return exitCodes.success;
    },
  },
  {
    usage: "results <scan>",
    summary: "list a scan's results, one a line",
    options: limitOption,
    async run(session, id) {
      const results = await resultsOf(session, id, session.flags.limit);
      session.terminal.result(results, () => {
        for (const result of results) session.terminal.line(jsonLine(result));
      });
      return exitCodes.success;
    },
  },
  {
    usage: "cancel <scan>",
    summary: "stop a scan; what it has done stays done",
    options: changeOptions,
    async run(session, id) {
      if (!(await agreesOn(session, id, "Cancel it?"))) return;
      const scan = await session.client.post<ScanStatus>(`${scanPath(id)}/cancel`);
      session.terminal.result(scan, () => session.terminal.line(`The scan is ${scan.state}.`));
      return exitCodes.success;
    },
  },
  {
    usage: "retry <scan>",
    summary: "run a scan's failed steps again",
    options: jobOptions,
    async run(session, id) {
      if (!(await agreesOn(session, id, "Run its failed steps again?"))) return;
      return finishScan(session, await session.client.post(`${scanPath(id)}/retry`));
    },
  },
];
