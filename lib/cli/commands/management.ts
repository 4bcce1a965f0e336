// The official management calls. Each shows the instance as it stands before it asks.
import { ApiError, type ApiRequest } from "../../api/client.js";
import type { Missed } from "../../api/replies/instances.js";
import type { CommandSpec } from "../command.js";
import { confirmForInstance } from "../confirm.js";
import type { CommandContext } from "../context.js";
import { exitCodes, type ExitCode } from "../errors.js";
import { exitCodeOf, followInstance, readInstance } from "../follow.js";
import { jsonFlag } from "../input/files.js";
import { changeOptions, watchOption } from "../input/shared-options.js";
import { noteMissed, showInstance } from "../output/instances.js";
import { abbreviate, formatTime } from "../output/text.js";

async function signal(
  context: CommandContext,
  id: string,
  action: string,
  request: ApiRequest,
): Promise<ExitCode> {
  const { client, flags, terminal } = context;
  const missed = await client.onInstance<Missed | undefined>("POST", id, `/${action}`, request);
  noteMissed(terminal, missed);
  if (flags.has("--watch")) return watch(context, id);
  terminal.result({ instanceId: id, ...missed }, "Sent. It takes effect when the instance next runs.");
  return exitCodes.success;
}

async function watch(context: CommandContext, id: string): Promise<ExitCode> {
  const instance = await followInstance(context, id);
  context.terminal.result(instance, showInstance);
  return exitCodeOf(instance.runtimeStatus);
}

async function started(context: CommandContext, links: { id: string }): Promise<ExitCode> {
  context.terminal.line(`Started ${links.id}`);
  if (context.flags.has("--watch")) return watch(context, links.id);
  context.terminal.result(links);
  return exitCodes.success;
}

/** A start under the id of an ended instance replaces its history, which the plan must say. */
async function statusUnder(context: CommandContext, id: string): Promise<string | undefined> {
  try {
    return (await readInstance(context, id, { showInput: false })).runtimeStatus;
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  }
}

function control(action: string, summary: string, options = {}): CommandSpec {
  return {
    usage: `${action} <id>`,
    summary,
    options: { "--reason <text>": "kept in its history", ...options, ...changeOptions },
    async run(context, id) {
      const recursive = context.flags.on("--recursive");
      const verb = action.replace(/^./, (letter) => letter.toUpperCase());
      if (!(await confirmForInstance(context, id, `${verb} it${recursive ? " and its children" : ""}?`)))
        return;
      return signal(context, id, action, {
        query: { recursive },
        body: { reason: context.flags.text("--reason") },
      });
    },
  };
}

export const managementCommands: CommandSpec[] = [
  {
    usage: "run <orchestrator>",
    summary: "start an orchestration",
    options: {
      "--id <id>": "its instance id",
      "--input <json>": "its input, or @FILE",
      "--at <time>": "start then: a time in UTC, or how long from now, such as 2h",
      ...watchOption,
      ...changeOptions,
    },
    async run(context, name) {
      const { client, flags, terminal } = context;
      const payload = jsonFlag(flags, "--input");
      const instanceId = flags.text("--id");
      const startAt = flags.time("--at", 1);
      const replaces = instanceId && (await statusUnder(context, instanceId));
      terminal.fields({
        Orchestrator: name,
        Instance: instanceId,
        Input: abbreviate(payload, 200),
        At: formatTime(startAt),
      });
      if (replaces)
        terminal.line(`That id has a ${replaces} instance. If it has ended, its history is replaced.`);
      if (!(await context.confirm("Start it?", { name, instanceId, startAt, replaces }))) return;
      const path = `orchestrators/${encodeURIComponent(name)}`;
      const { body } = await client.send<{ id: string }>("POST", path, {
        query: { instanceId, startAt },
        payload,
      });
      return started(context, body);
    },
  },
  {
    usage: "raise <id> <event>",
    summary: "raise an external event",
    options: { "--data <json>": "its data, or @FILE", ...watchOption, ...changeOptions },
    async run(context, id, event) {
      const payload = jsonFlag(context.flags, "--data");
      if (!(await confirmForInstance(context, id, `Raise ${event}?`))) return;
      return signal(context, id, `raiseEvent/${encodeURIComponent(event)}`, { payload });
    },
  },
  control("terminate", "end an instance", { "--recursive": "also every descendant" }),
  control("suspend", "hold an instance; results and events wait for it"),
  control("resume", "let a suspended instance go on"),
  {
    usage: "restart <id>",
    summary: "start a new instance with the name and input of this one",
    options: { "--same-id": "replace the ended instance", ...watchOption, ...changeOptions },
    async run(context, id) {
      const fresh = !context.flags.has("--same-id");
      const question = fresh ? "Start a copy of it?" : "Replace its history, and run it from the start?";
      if (!(await confirmForInstance(context, id, question))) return;
      const query = { restartWithNewInstanceId: fresh };
      return started(context, await context.client.onInstance("POST", id, "/restart", { query }));
    },
  },
];
