import type { InstanceStatus, PurgeCount } from "../../api/replies/instances.js";
import type { ScanStatus } from "../../api/replies/scans.js";
import { hasEnded, runtimeStatuses } from "../../history/events.js";
import type { Query } from "../client.js";
import type { CommandSpec } from "../command.js";
import { badUsage, exitCodes, type ExitCode } from "../errors.js";
import { filterOf, filterOptions } from "../input/filter.js";
import { jobOptions } from "../input/shared-options.js";
import { instancePages, showInstances } from "./instances.js";
import { exitOf, settled, showScan } from "../follow.js";
import { agreesTo, noteMissed } from "./management.js";
import type { Session } from "../context.js";
import { counted } from "../output/text.js";

type Purged = PurgeCount & (ScanStatus | { readonly id?: undefined });

const mostShown = 20;
const endedStatuses = runtimeStatuses.filter(hasEnded);

/** A purge too long for one request goes on as a scan, which counts only its own share. */
async function finish(session: Session, purged: Purged): Promise<ExitCode> {
  const { terminal } = session;
  const scan = purged.id === undefined ? undefined : await settled(session, purged);
  const before = purged.id === undefined ? 0 : (purged.counters.instancesDeleted ?? 0);
  const instancesDeleted = purged.instancesDeleted - before + (scan?.counters.instancesDeleted ?? 0);
  noteMissed(session, purged);
  if (scan?.counters.mayRemain)
    terminal.note(`Some descendants may be left. Scan ${scan.id} names them in its results.`);
  terminal.result({ ...scan, instancesDeleted, mayRemain: purged.mayRemain }, () => {
    if (scan) showScan(terminal, scan);
    terminal.line(`Deleted ${counted(instancesDeleted, "instance")}.`);
  });
  return scan ? exitOf(scan.state) : exitCodes.success;
}

/** The plan and the purge use one filter, with its open ends closed. */
function purgeFilter({ flags, runtime }: Session): Query {
  const filter = filterOf(flags);
  if (filter.createdTimeFrom === undefined) {
    throw badUsage(
      "A purge needs an id, or --created-from.",
      "Give the earliest creation time that is to go.",
    );
  }
  return {
    ...filter,
    runtimeStatus: (flags.choices("--status", endedStatuses) ?? endedStatuses).join(","),
    createdTimeTo: filter.createdTimeTo ?? runtime.now().toISOString(),
  };
}

export const purgeCommand: CommandSpec = {
  usage: "purge [id]",
  summary: "delete an instance, or the ended ones that match, for good",
  options: { ...filterOptions, "--recursive": "also every descendant", ...jobOptions },
  async run(session, id?: string) {
    const { client, flags, terminal } = session;
    const recursive = flags.on("--recursive");
    const forGood = `${recursive ? ", with all children," : ""} for good?`;
    if (id !== undefined) {
      flags.refuse(filterOptions, "to one instance");
      if (!(await agreesTo(session, id, `Delete it${forGood}`))) return;
      return finish(session, await client.onInstance("DELETE", id, "", { query: { recursive } }));
    }

    const filter = purgeFilter(session);
    const first: InstanceStatus[] = [];
    let matches = 0;
    for await (const page of instancePages(client, filter)) {
      first.push(...page.slice(0, mostShown - first.length));
      matches += page.length;
    }
    showInstances(terminal, first);
    terminal.line(`The filter matches ${counted(matches, "ended instance")}.`);
    if (matches === 0 && !flags.has("--dry-run")) return finish(session, { instancesDeleted: 0 });
    if (!(await session.agrees(`Delete them${forGood}`, { matches, first }))) return;
    return finish(
      session,
      (await client.send<Purged>("DELETE", "instances", { query: { ...filter, recursive } })).body,
    );
  },
};
