// The commands that look at instances.
import { instancePath } from "../../api/client.js";
import { episodeMarkers } from "../../api/conventions.js";
import type { Diagnosis } from "../../api/replies/diagnosis.js";
import type { Health } from "../../api/replies/health.js";
import type { Steps } from "../../api/replies/steps.js";
import type { CommandSpec } from "../command.js";
import type { CommandContext } from "../context.js";
import { exitCodes } from "../errors.js";
import { exitCodeOf, followInstance, readInstance } from "../follow.js";
import { filterOf, filterOptions } from "../input/filter.js";
import { graceOption, limitOption, watchOption } from "../input/shared-options.js";
import { readUpTo } from "../lists.js";
import { showFindings, showLocks } from "../output/findings.js";
import { eventDetail, showInstance, showInstances } from "../output/instances.js";
import { showSteps } from "../output/steps.js";
import { abbreviate, formatTime } from "../output/text.js";

/** An empty answer from the app's own hub most often means that --hub was forgotten. */
async function sayNoneFound({ client, terminal }: CommandContext): Promise<void> {
  terminal.line("No instance matches.");
  if (client.endpoint.hub !== undefined) return;
  // The key need not open this function, and the hint is no reason to fail.
  const health = await client.send<Health>("GET", "health", { accept: 503 }).catch(() => undefined);
  const others =
    health?.body.hubs.filter(({ kind }) => kind === "attached").map(({ taskHub }) => taskHub) ?? [];
  if (others.length > 0)
    terminal.note(`That was Respool's own hub. With --hub, choose ${others.join(" or ")}.`);
}

/** A failure is not a finding, but it is the most common reason to ask for a diagnosis. */
async function sayHowItEnded(context: CommandContext, id: string): Promise<void> {
  const { runtimeStatus, output } = await readInstance(context, id, { showInput: false });
  if (runtimeStatus !== "Failed") context.terminal.line(`It is ${runtimeStatus}.`);
  else context.terminal.line(`It failed, and "respool rewind" can resume it: ${abbreviate(output, 2000)}`);
}

const notJudged = " Changes within the grace time are not judged: --grace-seconds 0 includes them.";

/** The official status object does not hold a scheduled start. */
async function sayWhenItStarts({ client, terminal }: CommandContext, id: string): Promise<void> {
  const diagnosis = await client.onInstance<Diagnosis>("GET", id, "/diagnosis").catch(() => undefined);
  const due = diagnosis?.waitingFor.find(({ type }) => type === "start")?.dueTime;
  if (due !== undefined) terminal.line(`It starts at ${formatTime(due)}.`);
}

export const instanceCommands: CommandSpec[] = [
  {
    usage: "list",
    summary: "list instances",
    options: { ...filterOptions, ...limitOption },
    async run(context) {
      const { client, flags, terminal } = context;
      const query = { ...filterOf(flags), showInput: false, top: Math.min(flags.limit + 1, 1000) };
      const instances = await readUpTo(context, client.pages("instances", "instances", query), flags.limit);
      terminal.result(instances, showInstances);
      if (instances.length === 0) await sayNoneFound(context);
    },
  },
  {
    usage: "show <id>",
    summary: "show an instance's status, input, and output or error",
    options: watchOption,
    async run(context, id) {
      const watch = context.flags.has("--watch");
      const instance = await (watch ? followInstance : readInstance)(context, id);
      context.terminal.result(instance, showInstance);
      if (instance.runtimeStatus === "Pending") await sayWhenItStarts(context, id);
      return watch ? exitCodeOf(instance.runtimeStatus) : exitCodes.success;
    },
  },
  {
    usage: "history <id>",
    summary: "show an instance's steps, with the indexes that rewind takes",
    options: {
      "--rows": "show the stored rows instead, with their values",
      "--all": "the same, with the rows that mark episodes",
      "--steps": "with --json: write the steps, and not the rows",
    },
    async run(context, instanceId) {
      const { client, flags, terminal } = context;
      flags.atMostOne("--steps", "--rows");
      flags.atMostOne("--steps", "--all");
      if (flags.has("--steps") || !["--rows", "--all", "--json"].some((flag) => flags.has(flag))) {
        terminal.result(await client.onInstance<Steps>("GET", instanceId, "/steps"), showSteps);
        return;
      }
      const pages = client.pages(`${instancePath}/history`, "events", { instanceId });
      const events = await readUpTo(context, pages, Infinity);
      terminal.result(events, () => {
        if (events.length === 0) terminal.line("It has no history yet.");
        terminal.table(
          ["INDEX", "TIME", "EVENT", "NAME", "DETAIL"],
          events
            .filter(({ type }) => flags.has("--all") || !episodeMarkers.includes(type))
            .map((event) => [
              event.index,
              formatTime(event.timestamp),
              event.type,
              event.name,
              eventDetail(event),
            ]),
        );
      });
    },
  },
  {
    usage: "diagnose <id>",
    summary: "say what an instance or entity waits for, and what is wrong with it",
    options: graceOption,
    async run(context, id) {
      const { client, flags, terminal } = context;
      const query = { graceSeconds: flags.integer("--grace-seconds", 0) };
      const diagnosis = await client.onInstance<Diagnosis>("GET", id, "/diagnosis", { query });
      const { findings, waitingFor, moreWaits, locks = [] } = diagnosis;
      terminal.result(diagnosis, () => {
        terminal.table(
          ["WAITS FOR", "NAME", "SINCE", "DUE", "INSTANCE"],
          waitingFor.map((wait) => [
            wait.type,
            wait.name,
            formatTime(wait.since),
            formatTime(wait.dueTime),
            wait.instanceId,
          ]),
        );
        if (moreWaits) terminal.line(`and ${moreWaits} more`);
        for (const { name = "", raisedAs } of waitingFor)
          if (raisedAs !== undefined) terminal.line(`"${raisedAs}" was raised, but only "${name}" will do.`);
        showLocks(terminal, locks);
        showFindings(terminal, findings);
        if (findings.length === 0) terminal.line(`No finding.${query.graceSeconds === 0 ? "" : notJudged}`);
      });
      if (findings.length === 0 && waitingFor.length === 0 && !id.startsWith("@"))
        await sayHowItEnded(context, id);
      return findings.length > 0 ? exitCodes.problemsFound : exitCodes.success;
    },
  },
];
