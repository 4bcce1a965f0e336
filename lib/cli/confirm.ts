// Each of these shows what a change is about, and then asks.
import { scanPath } from "../api/client.js";
import type { RewindPlan } from "../api/replies/rewinds.js";
import type { ScanStatus } from "../api/replies/scans.js";
import type { CommandContext } from "./context.js";
import { badUsage } from "./errors.js";
import { readInstance } from "./follow.js";
import { showPlan } from "./output/plans.js";
import { showScan } from "./output/scans.js";

export async function confirmForInstance(
  context: CommandContext,
  id: string,
  question: string,
): Promise<boolean> {
  const instance = await readInstance(context, id, { showInput: false });
  context.terminal.line(`${id} (${instance.name}) is ${instance.runtimeStatus}.`);
  return context.confirm(question, instance);
}

export async function confirmForScan(
  context: CommandContext,
  id: string,
  question: string,
): Promise<boolean> {
  const scan = await context.client.get<ScanStatus>(scanPath(id));
  showScan(context.terminal, scan);
  return context.confirm(question, scan);
}

export function confirmPlan(
  context: CommandContext,
  question: string,
  dryRun: { plan: RewindPlan },
): Promise<boolean> {
  const { flags, terminal } = context;
  showPlan(terminal, dryRun.plan);
  // A dry run gives a plan even if the change would be refused. Nobody should say yes only to hear that.
  const refused = dryRun.plan.warnings.some(({ code }) => code === "needs-force") && !flags.has("--force");
  if (refused && !flags.has("--dry-run"))
    throw badUsage("This needs --force.", "Read the warnings above first.");
  return context.confirm(question, dryRun);
}
