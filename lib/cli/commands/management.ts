// The official management calls. Each shows the instance as it stands before it asks.
import type { Missed } from "../../api/replies/instances.js";
import type { Request } from "../client.js";
import type { CommandSpec } from "../command.js";
import { exitCodes, RequestError, type ExitCode } from "../errors.js";
import { jsonFlag } from "../input/files.js";
import { exitOf, followInstance, readInstance, showInstance } from "../follow.js";
import type { Session } from "../context.js";
import { changeOptions, watchOption } from "../input/shared-options.js";
import { brief, moment } from "../output/text.js";

export async function agreesTo(session: Session, id: string, question: string): Promise<boolean> {
  const instance = await readInstance(session, id, { showInput: false });
  session.terminal.line(`${id} (${instance.name}) is ${instance.runtimeStatus}.`);
  return session.agrees(question, instance);
}

export function noteMissed({ terminal }: Session, missed: Missed | undefined): void {
  for (const { message } of missed?.mayRemain ?? []) terminal.note(message);
}

async function signal(session: Session, id: string, action: string, request: Request): Promise<ExitCode> {
  const { client, flags, terminal } = session;
  const missed = await client.onInstance<Missed | undefined>("POST", id, `/${action}`, request);
  noteMissed(session, missed);
  if (flags.has("--watch")) return watch(session, id);
  terminal.result({ instanceId: id, ...missed }, () =>
    terminal.line("Sent. It takes effect when the instance next runs."),
  );
  return exitCodes.success;
}

async function watch(session: Session, id: string): Promise<ExitCode> {
  const instance = await followInstance(session, id);
  session.terminal.result(instance, () => showInstance(session.terminal, instance));
  return exitOf(instance.runtimeStatus);
}

async function started(session: Session, links: { id: string }): Promise<ExitCode> {
  session.terminal.line(`Started ${links.id}`);
  if (session.flags.has("--watch")) return watch(session, links.id);
  session.terminal.result(links, () => undefined);
  return exitCodes.success;
}

/** A start under the id of an ended instance replaces its history, which the plan must say. */
async function statusUnder(session: Session, id: string | undefined): Promise<string | undefined> {
  try {
    return id === undefined
      ? undefined
      : (await readInstance(session, id, { showInput: false })).runtimeStatus;
  } catch (error) {
    if (error instanceof RequestError && error.status === 404) return undefined;
    throw error;
  }
}

function control(action: string, summary: string, options = {}): CommandSpec {
  return {
    usage: `${action} <id>`,
    summary,
    options: { "--reason <text>": "kept in its history", ...options, ...changeOptions },
    async run(session, id) {
      const recursive = session.flags.on("--recursive");
      const verb = action.replace(/^./, (letter) => letter.toUpperCase());
      if (!(await agreesTo(session, id, `${verb} it${recursive ? " and its children" : ""}?`))) return;
      return signal(session, id, action, {
        query: { recursive },
        body: { reason: session.flags.text("--reason") },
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
    async run(session, name) {
      const { client, flags, terminal } = session;
      const [payload, instanceId, startAt] = [
        jsonFlag(flags, "--input"),
        flags.text("--id"),
        flags.time("--at", 1),
      ];
      const replaces = await statusUnder(session, instanceId);
      terminal.fields({
        Orchestrator: name,
        Instance: instanceId,
        Input: brief(payload, 200),
        At: moment(startAt),
      });
      if (replaces)
        terminal.line(`That id has a ${replaces} instance. If it has ended, its history is replaced.`);
      if (!(await session.agrees("Start it?", { name, instanceId, startAt, replaces }))) return;
      const path = `orchestrators/${encodeURIComponent(name)}`;
      const { body } = await client.send<{ id: string }>("POST", path, {
        query: { instanceId, startAt },
        payload,
      });
      return started(session, body);
    },
  },
  {
    usage: "raise <id> <event>",
    summary: "raise an external event",
    options: { "--data <json>": "its data, or @FILE", ...watchOption, ...changeOptions },
    async run(session, id, event) {
      const payload = jsonFlag(session.flags, "--data");
      if (!(await agreesTo(session, id, `Raise ${event}?`))) return;
      return signal(session, id, `raiseEvent/${encodeURIComponent(event)}`, { payload });
    },
  },
  control("terminate", "end an instance", { "--recursive": "also every descendant" }),
  control("suspend", "hold an instance; results and events wait for it"),
  control("resume", "let a suspended instance go on"),
  {
    usage: "restart <id>",
    summary: "start a new instance with the name and input of this one",
    options: { "--same-id": "replace the ended instance", ...watchOption, ...changeOptions },
    async run(session, id) {
      const fresh = !session.flags.has("--same-id");
      const question = fresh ? "Start a copy of it?" : "Replace its history, and run it from the start?";
      if (!(await agreesTo(session, id, question))) return;
      const query = { restartWithNewInstanceId: fresh };
      return started(session, await session.client.onInstance("POST", id, "/restart", { query }));
    },
  },
];
