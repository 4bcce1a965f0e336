import { scanPath } from "../../api/client.js";
import type { RetentionResult } from "../../api/replies/retention.js";
import type { ScanStatus } from "../../api/replies/scans.js";
import type { CommandSpec } from "../command.js";
import { finishScan, followScan } from "../follow.js";
import { jobOptions } from "../input/shared-options.js";
import { formatCount } from "../output/text.js";

const mostShown = 50;

export const retentionCommand: CommandSpec = {
  usage: "retention",
  summary: "show what RESPOOL_RETENTION would purge, and purge it now",
  options: jobOptions,
  async run(context) {
    const { client, terminal } = context;
    const plan = await followScan(context, await client.post<ScanStatus>("retention", { dryRun: true }));
    if (plan.state !== "completed") return finishScan(context, plan);
    const { items } = await client.page(`${scanPath(plan.id)}/results`, "results", { top: mostShown });
    const first = items as RetentionResult[];
    terminal.table(
      ["FAMILY", "OUTCOME"],
      first.map(({ instanceId, expired, kept = "", because = "" }) => [
        instanceId,
        expired === undefined
          ? `stays: ${because} is ${kept}`
          : `expired, ${formatCount(expired, "instance")}`,
      ]),
    );
    const more = plan.results - first.length;
    if (more > 0) terminal.line(`and ${more} more: respool results ${plan.id} --limit all`);
    const { instancesExpired = 0 } = plan.counters;
    terminal.line(`Expired: ${formatCount(instancesExpired, "instance")}.`);
    if (instancesExpired === 0) {
      terminal.result({ ...plan, first });
      return;
    }
    if (!(await context.confirm("Delete them for good?", { ...plan, first }))) return;
    return finishScan(context, await client.post("retention", {}));
  },
};
