import { ApiError } from "../../api/client.js";
import { hubKinds } from "../../api/finding-kinds.js";
import type { Finding } from "../../api/replies/diagnosis.js";
import type { Health, HubHealth } from "../../api/replies/health.js";
import type { ScanStatus } from "../../api/replies/scans.js";
import { CliClient } from "../client.js";
import type { CommandSpec } from "../command.js";
import type { CommandContext } from "../context.js";
import { exitCodes } from "../errors.js";
import { isLoopback } from "../input/address.js";
import { resultsOf } from "../lists.js";
import { formatCount, formatTime } from "../output/text.js";

interface Check {
  readonly check: string;
  readonly outcome: "ok" | "problem" | "skipped";
  readonly detail: string;
}

const overdueMs = 10 * 60_000;

/** A failed request is a problem, unless the key does not open that function, which is no fault of the app. */
async function runCheck(
  check: string,
  okDetail: string,
  findProblems: () => Promise<string[]>,
): Promise<Check[]> {
  try {
    const problems = await findProblems();
    if (problems.length === 0) return [{ check, outcome: "ok", detail: okDetail }];
    return problems.map((detail) => ({ check, outcome: "problem", detail }));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.status === 401)
      return [{ check, outcome: "skipped", detail: "The key does not open that function." }];
    return [{ check, outcome: "problem", detail: `${error.message} ${error.remedy}` }];
  }
}

async function accessChecks({ client, runtime }: CommandContext): Promise<Check[]> {
  const { base } = client.endpoint;
  const url = new URL(base);
  if (isLoopback(url))
    return [{ check: "access", outcome: "skipped", detail: "The app is on this machine." }];
  return runCheck("access", "It is behind HTTPS and a key.", async () => {
    const keyless = new CliClient({ base }, runtime);
    const open = await keyless.send("GET", "health", { accept: 503 }).then(Boolean, () => false);
    return [
      ...(open ? ["The app answers without a key, so anyone who can reach it can change your hubs."] : []),
      ...(url.protocol === "http:" ? ["The address is not HTTPS, so the key travels in the clear."] : []),
    ];
  });
}

/** A sweep for a hub's own findings is a cheap test: it reads no instance, and ends only if queue triggers run. */
async function queueProblems(context: CommandContext, hub: string, wait: number): Promise<string[]> {
  const request = { kinds: hubKinds };
  const { id, state, failures } = await context.client
    .forHub(hub)
    .post<ScanStatus>("sweeps", request, { wait });
  if (state === "failed") return failures.map(({ error }) => error);
  if (state !== "completed") {
    return [
      `A trial sweep, ${id}, did not end in ${wait} s. The queue trigger respool_tablescan is off, far behind, or may not read its queue.`,
    ];
  }
  return (await resultsOf<Finding>(context, id)).map(({ message, remedy }) => `${message} ${remedy}`);
}

async function overdueOperations({ client, runtime }: CommandContext, hub: string): Promise<string[]> {
  const { items } = await client.page("operations", "operations", { taskHub: hub });
  return items
    .filter(
      ({ state, createdTime }) =>
        state === "running" && runtime.now().getTime() - Date.parse(createdTime) > overdueMs,
    )
    .map(
      ({ id, createdTime }) =>
        `Operation ${id} has run since ${formatTime(createdTime)}. See the log of respool_operations.`,
    );
}

async function hubChecks(context: CommandContext, hub: HubHealth, wait: number): Promise<Check[]> {
  const { taskHub, kind, writable, error } = hub;
  const check = `${taskHub}: storage`;
  if (error) return [{ check, outcome: "problem", detail: `${error.message} ${error.remedy}` }];
  return [
    { check, outcome: "ok", detail: `Reachable; ${kind}, ${writable ? "writable" : "read-only"}.` },
    ...(await runCheck(`${taskHub}: workers`, "They keep up.", () => queueProblems(context, taskHub, wait))),
    ...(await runCheck(`${taskHub}: operations`, "None is overdue.", () =>
      overdueOperations(context, taskHub),
    )),
  ];
}

async function scanAndPoisonChecks({ client }: CommandContext): Promise<Check[]> {
  const own = client.forHub(undefined);
  return [
    ...(await runCheck("scans", "None is stalled.", async () => {
      const { items } = await own.page("scans", "scans", {});
      return items
        .filter(({ state }) => state === "stalled")
        .map(({ id, lastProgressTime }) => `Scan ${id} has stalled since ${formatTime(lastProgressTime)}.`);
    })),
    ...(await runCheck("poison", "No message is parked.", async () => {
      for await (const parked of own.pages("poison", "messages")) {
        if (parked.length > 0)
          return [`At least ${formatCount(parked.length, "message")} parked: see "respool poison".`];
      }
      return [];
    })),
  ];
}

export const checkCommand: CommandSpec = {
  usage: "check",
  summary: "try an app, and say what is wrong with it",
  options: { "--wait-seconds <n>": "how long its queue triggers get to answer (default 60, at most 100)" },
  async run(context) {
    const { client, flags, terminal } = context;
    const wait = flags.integer("--wait-seconds", 1, 100) ?? 60;
    // With no answer here there is nothing more to try, and the error says why.
    const { hubs } = (await client.send<Partial<Health>>("GET", "health", { accept: 503 })).body;
    if (!hubs) {
      const message = "That app's health reply is not Respool's.";
      throw new ApiError({ code: "not-respool", message, remedy: "Check the address." });
    }
    const checks = (
      await Promise.all([
        accessChecks(context),
        ...hubs.map((hub) => hubChecks(context, hub, wait)),
        scanAndPoisonChecks(context),
      ])
    ).flat();
    const healthy = checks.every(({ outcome }) => outcome !== "problem");
    const rows = checks.map(({ check, outcome, detail }) => [check, outcome, detail]);
    terminal.result({ healthy, checks }, () => terminal.table(["CHECK", "OUTCOME", "DETAIL"], rows));
    return healthy ? exitCodes.success : exitCodes.problemsFound;
  },
};
