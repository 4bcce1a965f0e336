import { ApiError, type ApiRequest } from "../../api/client.js";
import { emptyKey, idInQuery } from "../../api/conventions.js";
import type { ListedEntity } from "../../api/replies/entities.js";
import { indented, stringifyExact } from "../../util/json.js";
import type { CommandSpec } from "../command.js";
import type { CommandContext } from "../context.js";
import { badUsage, exitCodes, type ExitCode } from "../errors.js";
import { jsonFlag } from "../input/files.js";
import { changeOptions, limitOption } from "../input/shared-options.js";
import { readUpTo } from "../lists.js";
import type { Terminal } from "../output/terminal.js";
import { abbreviate, formatTime } from "../output/text.js";

const deletionSeconds = 40;

/** Findings and histories show an entity as `@name@key`, so that may stand for both arguments. */
function addressIn(args: readonly string[]): [name: string, key: string] {
  const [first = "", second] = args;
  const [, name, key] = /^@([^@]+)@(.*)$/s.exec(first) ?? [];
  if (name !== undefined && key !== undefined && second === undefined) return [name, key];
  if (name === undefined && second !== undefined) return [first.trim(), second];
  throw badUsage("That does not name one entity.", "Give its name and its key, or its id as @name@key.");
}

async function onEntity(
  { client }: CommandContext,
  method: string,
  [name, key]: [string, string],
  request: ApiRequest = {},
): Promise<unknown> {
  const path = `entities/${encodeURIComponent(name)}/${key === "" ? emptyKey : idInQuery}`;
  const query = { entityKey: key || undefined, ...request.query };
  return (await client.send(method, path, { ...request, query })).body;
}

/** Nothing if it does not exist. */
async function stateOf(
  context: CommandContext,
  address: [string, string],
): Promise<{ state: unknown } | undefined> {
  try {
    return { state: await onEntity(context, "GET", address) };
  } catch (error) {
    if (error instanceof ApiError && error.code === "unknown-entity") return undefined;
    throw error;
  }
}

function showEntities(terminal: Terminal, entities: readonly ListedEntity[]): void {
  terminal.table(
    ["NAME", "KEY", "LAST OPERATION", "LOCKED BY", "WAITING", "STATE"],
    entities.map(({ entityId: { name, key }, lastOperationTime, lockedBy, queueSize, state }) => [
      ...[name, key, formatTime(lastOperationTime), lockedBy, queueSize],
      abbreviate(state),
    ]),
  );
}

/** "delete" is only the name of an operation, and the entity's code may ignore it. */
async function awaitDeletion(context: CommandContext, address: [string, string]): Promise<ExitCode> {
  const { runtime, terminal, flags } = context;
  const [name, key] = address;
  const deadline = runtime.now().getTime() + deletionSeconds * 1000;
  let deleted = false;
  while (!deleted && runtime.now().getTime() < deadline) {
    await runtime.sleep(500);
    deleted = (await stateOf(context, address)) === undefined;
  }
  const reason = flags.has("--force") ? "" : ', or its code may not handle "delete": --force needs no code';
  const stays = `It still exists after ${deletionSeconds} seconds. It may be locked or busy${reason}.`;
  terminal.result({ name, key, deleted }, deleted ? "Deleted." : stays);
  return deleted ? exitCodes.success : exitCodes.failure;
}

export const entityCommands: CommandSpec[] = [
  {
    usage: "entities [name]",
    summary: "list entities",
    options: { "--state": "show their states too", ...limitOption },
    async run(context, name = "") {
      const { client, flags, terminal } = context;
      const path = name === "" ? "entities" : `entities/${encodeURIComponent(name.trim())}`;
      const query = { fetchState: flags.on("--state"), top: Math.min(flags.limit + 1, 1000) };
      const entities = await readUpTo(context, client.pages(path, "entities", query), flags.limit);
      terminal.result(entities, showEntities);
      if (entities.length === 0) terminal.line("No entity matches.");
    },
  },
  {
    usage: "entity <name> [key]",
    summary: "show an entity's state",
    async run(context, ...args) {
      context.terminal.result(await onEntity(context, "GET", addressIn(args)), (terminal, state) => {
        for (const line of indented(stringifyExact(state)).split("\n")) terminal.line(line);
      });
    },
  },
  {
    usage: "signal <name> [key]",
    summary: "signal an entity",
    options: {
      "--op <name>": "the operation (required)",
      "--input <json>": "its input, or @FILE",
      ...changeOptions,
    },
    async run(context, ...args) {
      const { flags, terminal } = context;
      const address = addressIn(args);
      const [name, key] = address;
      const [op, payload] = [flags.text("--op"), jsonFlag(flags, "--input")];
      if (op === undefined) throw badUsage("The operation is missing.", "Name it with --op.");
      const now = await stateOf(context, address);
      terminal.fields({
        Entity: `${name} ${key}`,
        State: now ? abbreviate(now.state, 200) : "It does not exist yet.",
        Input: abbreviate(payload, 200),
      });
      if (!(await context.confirm(`Signal ${op}?`, { name, key, op }))) return;
      await onEntity(context, "POST", address, { query: { op }, payload });
      terminal.result({ name, key, op }, "Sent. It runs after the requests that are already waiting.");
    },
  },
  {
    usage: "delete-entity <name> [key]",
    summary: 'signal "delete" to an entity, and wait until it is gone',
    options: { "--force": "delete its state without running its code", ...changeOptions },
    async run(context, ...args) {
      const address = addressIn(args);
      const [name, key] = address;
      const state = await onEntity(context, "GET", address);
      context.terminal.fields({ Entity: `${name} ${key}`, State: abbreviate(state, 2000) });
      if (!(await context.confirm("Delete it? This cannot be undone.", { name, key, state }))) return;
      await onEntity(context, "DELETE", address, { query: { force: context.flags.on("--force") } });
      return awaitDeletion(context, address);
    },
  },
];
