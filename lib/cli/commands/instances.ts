// The commands that look at instances.
import type { Diagnosis, Finding, SweepResult } from "../../api/replies/diagnosis.js";
import type { Health } from "../../api/replies/health.js";
import type { InstanceStatus, ShownEvent } from "../../api/replies/instances.js";
import { instancePath, type Client, type Query } from "../client.js";
import type { CommandSpec } from "../command.js";
import { exitCodes } from "../errors.js";
import { filterOf, filterOptions } from "../input/filter.js";
import { exitOf, firstOf, followInstance, readInstance, showInstance } from "../follow.js";
import type { Session } from "../context.js";
import { graceOption, limitOption, watchOption } from "../input/shared-options.js";
import type { Terminal } from "../output/terminal.js";
import { brief, moment } from "../output/text.js";

/** The official route gives its next token in a header. */
export async function* instancePages(
  client: Client,
  filter: Query,
  top = 1000,
): AsyncGenerator<InstanceStatus[]> {
  let continuationToken: string | undefined;
  do {
    const query = { ...filter, showInput: false, top, continuationToken };
    const { body, headers } = await client.send<InstanceStatus[]>("GET", "instances", { query });
    yield body;
    continuationToken = headers.get("x-ms-continuation-token") ?? undefined;
  } while (continuationToken !== undefined);
}

export function showInstances(terminal: Terminal, instances: readonly InstanceStatus[]): void {
  terminal.table(
    ["INSTANCE", "NAME", "STATUS", "CREATED", "UPDATED", "ERROR"],
    instances.map(({ instanceId, name, runtimeStatus, createdTime, lastUpdatedTime, output }) => [
      ...[instanceId, name, runtimeStatus, moment(createdTime), moment(lastUpdatedTime)],
      runtimeStatus === "Failed" ? brief(output, 120) : "",
    ]),
  );
}

export function showFindings(
  terminal: Terminal,
  findings: readonly (Finding & Partial<SweepResult>)[],
): void {
  for (const { kind, certainty, instanceId, message, remedy, repair } of findings) {
    terminal.line(`${instanceId === undefined ? "" : `${instanceId}: `}${kind} (${certainty})`);
    terminal.line(`  ${message}`);
    terminal.line(repair ? `  Repair: ${repair.outcome}. ${repair.reason ?? ""}`.trimEnd() : `  ${remedy}`);
  }
}

/** An empty answer from the app's own hub most often means that --hub was forgotten. */
async function sayNoneFound({ client, terminal }: Session): Promise<void> {
  terminal.line("No instance matches.");
  if (client.hub !== undefined) return;
  // The key need not open this function, and the hint is no reason to fail.
  const health = await client.send<Health>("GET", "health", { accept: 503 }).catch(() => undefined);
  const others =
    health?.body.hubs.filter(({ kind }) => kind === "attached").map(({ taskHub }) => taskHub) ?? [];
  if (others.length > 0)
    terminal.note(`That was Respool's own hub. With --hub, choose ${others.join(" or ")}.`);
}

/** A failure is no finding, but it is what most people who ask came for. */
async function sayHowItEnded(session: Session, id: string): Promise<void> {
  const { runtimeStatus, output } = await readInstance(session, id, { showInput: false });
  if (runtimeStatus !== "Failed") session.terminal.line(`It is ${runtimeStatus}.`);
  else session.terminal.line(`It failed, and "respool rewind" can resume it: ${brief(output, 2000)}`);
}

const notJudged = " Changes within the grace time are not judged: --grace-seconds 0 includes them.";

/** The official status object does not hold a scheduled start. */
async function sayWhenItStarts({ client, terminal }: Session, id: string): Promise<void> {
  const diagnosis = await client.onInstance<Diagnosis>("GET", id, "/diagnosis").catch(() => undefined);
  const due = diagnosis?.waitingFor.find(({ type }) => type === "start")?.dueTime;
  if (due !== undefined) terminal.line(`It starts at ${moment(due)}.`);
}

/** They mark episodes, and say nothing of what the orchestrator did. */
const markers = ["OrchestratorStarted", "OrchestratorCompleted"];

function detailOf(event: ShownEvent): string {
  const { failure, reason, result, fireAt, input, data, status, instanceId, missingBlob } = event;
  const value = failure?.ErrorMessage ?? reason ?? result ?? fireAt ?? input ?? data;
  const lost = missingBlob === undefined ? undefined : `(lost blob ${brief(missingBlob)})`;
  return [status, instanceId, value, lost]
    .map((part) => brief(part, 160))
    .filter(Boolean)
    .join(" ");
}

export const instanceCommands: CommandSpec[] = [
  {
    usage: "list",
    summary: "list instances",
    options: { ...filterOptions, ...limitOption },
    async run(session) {
      const { client, flags, terminal } = session;
      const pages = instancePages(client, filterOf(flags), Math.min(flags.limit + 1, 1000));
      const instances = await firstOf(session, pages, flags.limit);
      terminal.result(instances, () => showInstances(terminal, instances));
      if (instances.length === 0) await sayNoneFound(session);
      return exitCodes.success;
    },
  },
  {
    usage: "show <id>",
    summary: "show an instance's status, input, and output or error",
    options: watchOption,
    async run(session, id) {
      const watch = session.flags.has("--watch");
      const instance = await (watch ? followInstance : readInstance)(session, id);
      session.terminal.result(instance, () => showInstance(session.terminal, instance));
      if (instance.runtimeStatus === "Pending") await sayWhenItStarts(session, id);
      return watch ? exitOf(instance.runtimeStatus) : exitCodes.success;
    },
  },
  {
    usage: "history <id>",
    summary: "show an instance's history, with the indexes that rewind takes",
    options: { "--all": "also the rows that mark episodes" },
    async run(session, instanceId) {
      const { client, flags, terminal } = session;
      const pages = client.pages<ShownEvent>(`${instancePath}/history`, "events", { instanceId });
      const events = await firstOf(session, pages, Infinity);
      terminal.result(events, () => {
        if (events.length === 0) terminal.line("It has no history yet.");
        terminal.table(
          ["INDEX", "TIME", "EVENT", "NAME", "DETAIL"],
          events
            .filter(({ type }) => flags.has("--all") || !markers.includes(type))
            .map((event) => [event.index, moment(event.timestamp), event.type, event.name, detailOf(event)]),
        );
      });
      return exitCodes.success;
    },
  },
  {
    usage: "diagnose <id>",
    summary: "say what an instance waits for, and what is wrong with it",
    options: graceOption,
    async run(session, id) {
      const { client, flags, terminal } = session;
      const query = { graceSeconds: flags.integer("--grace-seconds", 0) };
      const diagnosis = await client.onInstance<Diagnosis>("GET", id, "/diagnosis", { query });
      const { findings, waitingFor, moreWaits } = diagnosis;
      terminal.result(diagnosis, () => {
        terminal.table(
          ["WAITS FOR", "NAME", "SINCE", "DUE", "INSTANCE"],
          waitingFor.map((wait) => [
            wait.type,
            wait.name,
            moment(wait.since),
            moment(wait.dueTime),
            wait.instanceId,
          ]),
        );
        if (moreWaits) terminal.line(`and ${moreWaits} more`);
        showFindings(terminal, findings);
        if (findings.length === 0) terminal.line(`No finding.${query.graceSeconds === 0 ? "" : notJudged}`);
      });
      if (findings.length === 0 && waitingFor.length === 0) await sayHowItEnded(session, id);
      return findings.length > 0 ? exitCodes.findings : exitCodes.success;
    },
  },
];
