import type { Query } from "../../api/client.js";
import type { DescendantList, InstanceStatus, PurgeCount } from "../../api/replies/instances.js";
import type { ScanStatus } from "../../api/replies/scans.js";
import { hasEnded, runtimeStatuses } from "../../history/events.js";
import type { CommandSpec } from "../command.js";
import { confirmForInstance } from "../confirm.js";
import type { CommandContext } from "../context.js";
import { badUsage, exitCodes, type ExitCode } from "../errors.js";
import { exitCodeOf, followUnlessNoWait } from "../follow.js";
import { filterOf, filterOptions } from "../input/filter.js";
import { jobOptions } from "../input/shared-options.js";
import { noteMissed, showInstances } from "../output/instances.js";
import { showScan } from "../output/scans.js";
import { formatCount } from "../output/text.js";

type Purged = PurgeCount & (ScanStatus | { readonly id?: undefined });

const mostShown = 20;
const endedStatuses = runtimeStatuses.filter(hasEnded);

/** A purge too long for one request goes on as a scan, which counts only its own share. */
async function finish(context: CommandContext, purged: Purged): Promise<ExitCode> {
  const { terminal } = context;
  const scan = purged.id === undefined ? undefined : await followUnlessNoWait(context, purged);
  const before = purged.id === undefined ? 0 : (purged.counters.instancesDeleted ?? 0);
  const instancesDeleted = purged.instancesDeleted - before + (scan?.counters.instancesDeleted ?? 0);
  noteMissed(terminal, purged);
  if (scan?.counters.mayRemain)
    terminal.note(`Some descendants may be left. Scan ${scan.id} names them in its results.`);
  terminal.result({ ...scan, instancesDeleted, mayRemain: purged.mayRemain }, () => {
    if (scan) showScan(terminal, scan);
    terminal.line(`Deleted ${formatCount(instancesDeleted, "instance")}.`);
  });
  return scan ? exitCodeOf(scan.state) : exitCodes.success;
}

/** The plan and the purge use one filter, which by default leaves out what is created between the two. */
function purgeFilter({ flags, runtime }: CommandContext): Query {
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

/** Once the instance is gone, nothing leads to them. */
async function noteDescendants({ client, terminal }: CommandContext, id: string): Promise<void> {
  // A history that cannot be read must not stop its own purge.
  const list = await client.onInstance<DescendantList>("GET", id, "/descendants").catch(() => undefined);
  const { descendants = [], more } = list ?? {};
  if (descendants.length === 0) return;
  const count = `${more ? "more than " : ""}${formatCount(descendants.length, "descendant")}`;
  terminal.note(`It has ${count}. Only --recursive deletes those too.`);
}

export const purgeCommand: CommandSpec = {
  usage: "purge [id]",
  summary: "delete an instance, or the ended ones that match, for good",
  options: { ...filterOptions, "--recursive": "also every descendant", ...jobOptions },
  async run(context, id?: string) {
    const { client, flags, terminal } = context;
    const recursive = flags.on("--recursive");
    const permanently = `${recursive ? ", with all children," : ""} for good?`;
    if (id !== undefined) {
      flags.refuse(filterOptions, "to one instance");
      if (!recursive) await noteDescendants(context, id);
      if (!(await confirmForInstance(context, id, `Delete it${permanently}`))) return;
      return finish(context, await client.onInstance("DELETE", id, "", { query: { recursive } }));
    }

    const filter = purgeFilter(context);
    const first: InstanceStatus[] = [];
    let matches = 0;
    for await (const page of client.pages("instances", "instances", {
      ...filter,
      showInput: false,
      top: 1000,
    })) {
      first.push(...page.slice(0, mostShown - first.length));
      matches += page.length;
    }
    showInstances(terminal, first);
    terminal.line(`The filter matches ${formatCount(matches, "ended instance")}.`);
    if (matches === 0 && !flags.has("--dry-run")) return finish(context, { instancesDeleted: 0 });
    if (!(await context.confirm(`Delete them${permanently}`, { matches, first }))) return;
    const { body } = await client.send<Purged>("DELETE", "instances", { query: { ...filter, recursive } });
    return finish(context, body);
  },
};
