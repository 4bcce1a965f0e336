import { hubKinds } from "../../api/finding-kinds.js";
import type { Finding } from "../../api/replies/diagnosis.js";
import type { Health, HubHealth } from "../../api/replies/health.js";
import type { Operation } from "../../api/replies/operations.js";
import type { ParkedMessage } from "../../api/replies/poison.js";
import type { ScanStatus } from "../../api/replies/scans.js";
import { isLoopback } from "../input/address.js";
import { Client } from "../client.js";
import type { CommandSpec } from "../command.js";
import { exitCodes, RequestError } from "../errors.js";
import { resultsOf } from "./scans.js";
import type { Session } from "../context.js";
import { counted, moment } from "../output/text.js";

interface Check {
  readonly check: string;
  readonly outcome: "ok" | "problem" | "skipped";
  readonly detail: string;
}

/** Gives what is wrong, if anything. */
type Probe = () => Promise<readonly string[]>;

const overdueMs = 10 * 60_000;

/** One refused probe is one finding. A key that opens only some functions is no fault of the app. */
async function judge(check: string, fine: string, probe: Probe): Promise<Check[]> {
  try {
    const problems = await probe();
    if (problems.length === 0) return [{ check, outcome: "ok", detail: fine }];
    return problems.map((detail) => ({ check, outcome: "problem", detail }));
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    if (error.status === 401)
      return [{ check, outcome: "skipped", detail: "The key does not open that function." }];
    return [{ check, outcome: "problem", detail: `${error.message} ${error.remedy}` }];
  }
}

async function accessChecks({ client, runtime }: Session): Promise<Check[]> {
  const { base } = client.address;
  const url = new URL(base);
  if (isLoopback(url))
    return [{ check: "access", outcome: "skipped", detail: "The app is on this machine." }];
  return judge("access", "It is behind HTTPS and a key.", async () => {
    const keyless = new Client({ base }, undefined, runtime);
    const open = await keyless.send("GET", "health", { accept: 503 }).then(Boolean, () => false);
    return [
      ...(open ? ["The app answers without a key, so anyone who can reach it can change your hubs."] : []),
      ...(url.protocol === "http:" ? ["The address is not HTTPS, so the key travels in the clear."] : []),
    ];
  });
}

/** A sweep for the kinds that concern a whole hub reads no instance, and ends only if queue triggers run. */
async function workProblems(session: Session, hub: string, wait: number): Promise<string[]> {
  const request = { kinds: hubKinds };
  const { id, state, failures } = await session.client
    .forHub(hub)
    .post<ScanStatus>("sweeps", request, { wait });
  if (state === "failed") return failures.map(({ error }) => error);
  if (state !== "completed") {
    return [
      `A trial sweep, ${id}, did not end in ${wait} s. The queue trigger respool_tablescan is off, far behind, or may not read its queue.`,
    ];
  }
  return (await resultsOf<Finding>(session, id)).map(({ message, remedy }) => `${message} ${remedy}`);
}

async function overdueOperations({ client, runtime }: Session, hub: string): Promise<string[]> {
  const { operations } = await client.forHub(hub).get<{ operations: Operation[] }>("operations");
  return operations
    .filter(
      ({ state, createdTime }) =>
        state === "running" && runtime.now().getTime() - Date.parse(createdTime) > overdueMs,
    )
    .map(
      ({ id, createdTime }) =>
        `Operation ${id} has run since ${moment(createdTime)}. See the log of respool_operations.`,
    );
}

async function hubChecks(session: Session, hub: HubHealth, wait: number): Promise<Check[]> {
  const { taskHub, kind, writable, error } = hub;
  if (error)
    return [{ check: `${taskHub}: storage`, outcome: "problem", detail: `${error.message} ${error.remedy}` }];
  return [
    {
      check: `${taskHub}: storage`,
      outcome: "ok",
      detail: `Reachable; ${kind}, ${writable ? "writable" : "read-only"}.`,
    },
    ...(await judge(`${taskHub}: workers`, "They keep up.", () => workProblems(session, taskHub, wait))),
    ...(await judge(`${taskHub}: operations`, "None is overdue.", () => overdueOperations(session, taskHub))),
  ];
}

async function leftoverChecks({ client }: Session): Promise<Check[]> {
  const own = client.forHub(undefined);
  return [
    ...(await judge("scans", "None is stalled.", async () => {
      const { scans } = await own.get<{ scans: ScanStatus[] }>("scans");
      return scans
        .filter(({ state }) => state === "stalled")
        .map(({ id, lastProgressTime }) => `Scan ${id} has stalled since ${moment(lastProgressTime)}.`);
    })),
    ...(await judge("poison", "No message is parked.", async () => {
      for await (const parked of own.pages<ParkedMessage>("poison", "messages")) {
        if (parked.length > 0)
          return [`At least ${counted(parked.length, "message")} parked: see "respool poison".`];
      }
      return [];
    })),
  ];
}

export const checkCommand: CommandSpec = {
  usage: "check",
  summary: "try an app, and say what is wrong with it",
  options: { "--wait-seconds <n>": "how long its queue triggers get to answer (default 60, at most 100)" },
  async run(session) {
    const { client, flags, terminal } = session;
    const wait = flags.integer("--wait-seconds", 1, 100) ?? 60;
    // With no answer here there is nothing more to try, and the error says why.
    const { body } = await client.send<Partial<Health>>("GET", "health", { accept: 503 });
    const { hubs } = body;
    if (!hubs)
      throw new RequestError(
        200,
        "not-respool",
        "That app's health reply is not Respool's.",
        "Check the address.",
      );
    const checks = (
      await Promise.all([
        accessChecks(session),
        ...hubs.map((hub) => hubChecks(session, hub, wait)),
        leftoverChecks(session),
      ])
    ).flat();
    const healthy = checks.every(({ outcome }) => outcome !== "problem");
    terminal.result({ healthy, checks }, () => {
      terminal.table(
        ["CHECK", "OUTCOME", "DETAIL"],
        checks.map(({ check, outcome, detail }) => [check, outcome, detail]),
      );
    });
    return healthy ? exitCodes.success : exitCodes.findings;
  },
};
