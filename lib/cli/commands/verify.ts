import { ApiError, type Query } from "../../api/client.js";
import type { ExportDocument } from "../../api/replies/exports.js";
import type { InstanceStatus } from "../../api/replies/instances.js";
import type { Verdict } from "../../api/replies/verdicts.js";
import { openStatuses, unreadVerdict, wouldFail } from "../../api/verdicts.js";
import { forAll } from "../../util/concurrency.js";
import type { CommandSpec } from "../command.js";
import type { CommandContext } from "../context.js";
import { badUsage, exitCodes } from "../errors.js";
import { filterOf, filterOptions } from "../input/filter.js";
import { formatCount } from "../output/text.js";

const exportsAtOnce = 16;
/** These concern one instance. Any other error would be the same for them all. */
const instanceFaults = [404, 409, 413];

async function* againstFiles(
  { client }: CommandContext,
  files: readonly string[],
  filter: Query,
): AsyncGenerator<readonly Verdict[]> {
  const { AppCode } = await import("../app-code.js");
  const code = new AppCode(files, filter.runtimeStatus === undefined);
  const check = async (listed: InstanceStatus): Promise<Verdict> => {
    const query = { descendants: false };
    try {
      return await code.verdictOn(
        await client.onInstance<ExportDocument>("GET", listed.instanceId, "/export", { query }),
      );
    } catch (error) {
      if (error instanceof ApiError && instanceFaults.includes(error.status ?? 0))
        return unreadVerdict(listed, error);
      throw error;
    }
  };
  try {
    await code.load();
    const query = {
      ...filter,
      runtimeStatus: filter.runtimeStatus ?? openStatuses.join(","),
      showInput: false,
      top: 500,
    };
    for await (const page of client.pages("instances", "instances", query))
      yield await forAll(page, check, exportsAtOnce);
  } finally {
    await code.close();
  }
}

export const verifyCommand: CommandSpec = {
  usage: "verify [more-files...]",
  summary: "replay the open instances against new code, and name those that it would break",
  options: {
    "--app <file>": "the JavaScript or TypeScript to check; without it, the code that the running app has",
    ...filterOptions,
  },
  async run(context, ...moreFiles: string[]) {
    const { client, flags, terminal, runtime } = context;
    const [app, filter] = [flags.text("--app"), filterOf(flags)];
    if (app === undefined && moreFiles.length > 0)
      throw badUsage("Files need --app.", "Put --app before the first.");
    const pages =
      app === undefined
        ? client.pages("verdicts", "verdicts", filter)
        : againstFiles(context, [app, ...moreFiles], filter);

    const began = runtime.now().getTime();
    const named: Verdict[] = [];
    let checked = 0;
    const progress = terminal.progress();
    try {
      for await (const page of pages) {
        const present = page.filter(({ outcome }) => outcome !== "gone");
        checked += present.length;
        named.push(...present.filter(({ outcome }) => outcome !== "fits"));
        progress.update(0, 1, `${formatCount(checked, "instance")} checked`);
      }
    } finally {
      progress.stop();
    }
    const perSecond = Math.round((1000 * checked) / Math.max(1, runtime.now().getTime() - began));
    const failing = named.filter(wouldFail).length;
    const unchecked = named.filter(({ outcome }) => outcome === "unchecked").length;
    if (checked === 0)
      terminal.note("No instance was checked. Is the hub right, and any filter spelled right?");
    terminal.result({ checked, failing, unchecked, perSecond, verdicts: named }, () => {
      terminal.table(
        ["INSTANCE", "NAME", "OUTCOME", "DETAIL"],
        named.map(({ instanceId, name, outcome, message }) => [instanceId, name, outcome, message]),
      );
      terminal.line(`Checked ${formatCount(checked, "instance")}, at ${perSecond} a second.`);
      terminal.line(`Would fail: ${failing}.${unchecked > 0 ? ` Could not be read: ${unchecked}.` : ""}`);
    });
    return failing > 0 ? exitCodes.problemsFound : unchecked > 0 ? exitCodes.failure : exitCodes.success;
  },
};
