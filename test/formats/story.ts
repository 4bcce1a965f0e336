/** What is done to a hub before it is recorded. Work stays in flight because its trigger is turned off. */
import { partitionOf } from "../../lib/hub/names.js";
import { connectStorage } from "../../lib/storage/connect.js";
import { readRows } from "../interop/record/raw-storage.js";
import { largeText } from "../recorded/recording.js";
import { fillTable } from "../scan/fill.js";
import { Api, instance, ok } from "../support/api.js";
import type { TestHost } from "../support/host.js";
import type { StorageProxy, StorageRequest } from "../support/storage-proxy.js";
import { waitFor } from "../support/wait.js";
import type { Snapshot } from "./snapshot.js";

export const settings = { RESPOOL_SCAN_TABLES: "Orders", RESPOOL_SWEEP_SCHEDULE: "off" };

/** Adds 1 to the instance `continued`, once however often it is sent. */
export const keyedEvent = (api: Api) =>
  ok(api.post(instance("continued", "raiseEvent/add"), 1, {}, { "idempotency-key": "add-one" }));

const controls = [0, 1, 2, 3].map((partition) => `control_0${partition}`);

function runOnly(host: TestHost, running: string[], env = {}): Promise<void> {
  const switches = [...controls, "activities", "operations", "tablescan", "maintain"].map((name) => [
    `AzureWebJobs.respool_${name}.Disabled`,
    String(!running.includes(name)),
  ]);
  return host.restart({ env: { ...Object.fromEntries(switches), ...env } });
}

function recorded(api: Api, id: string, type: string, count = 1): Promise<unknown> {
  const events = async () => (await api.history(id)).events.filter((event) => event.type === type);
  return waitFor(async () => (await events()).length >= count, { what: `${type} in ${id}` });
}

const onHistoryOf = (id: string) => (request: StorageRequest) =>
  request.resource === "RespoolHistory" && decodeURIComponent(request.path).concat(request.body).includes(id);

export async function leaveWorkInFlight(
  host: TestHost,
  proxy: StorageProxy,
  connectionString: string,
): Promise<Pick<Snapshot, "ids" | "beforeRewind">> {
  const api = new Api(host);
  await bringInstancesToRest(api);

  await api.run("fragile", undefined, "undone");
  const history = await readRows(connectionString, "RespoolHistory");
  const beforeRewind = history.filter(({ partitionKey }) => partitionKey === "undone");
  const finishedRewind = (await api.rewind("undone")).id;
  await api.reaches("undone", "Completed");

  const orders = ["early-1", "early-2", "late-1", "late-2"].map((rowKey) => ({ partitionKey: "p", rowKey }));
  await fillTable(connectStorage("Storage", { Storage: connectionString }).table("Orders"), orders);
  const auditScan = (await ok(api.post("scans", { table: "Orders", driver: "audit" }))).id;
  await waitFor(async () => (await api.results(auditScan)).length === 2);

  await leaveResults(api, proxy);
  await leaveActivity(api);
  await leaveRequests(api);
  const filter = { instanceIds: ["bulk"] };
  const bulkRewind = (await ok(api.post("rewinds", { reason: "test", filter }))).id;

  // Two writes hide the histories of parent and child. The third replaces one, and the fourth never arrives.
  const historyWrites = { resource: "RespoolHistory", writes: true };
  const crash = proxy.after(historyWrites, () => host.kill(), { skip: 2 });
  proxy.hold(historyWrites, { skip: 3 });
  const unanswered = api.post(instance("rewinding", "rewind"), { reason: "test" }).catch(() => undefined);
  await Promise.all([crash.reached(), unanswered]);
  return { ids: { finishedRewind, auditScan, bulkRewind }, beforeRewind };
}

async function bringInstancesToRest(api: Api): Promise<void> {
  await api.run("echo", largeText, "completed");
  await api.run("fragile", undefined, "bulk");
  await api.run("parent", "fragile", "rewinding");

  for (const id of ["event", "large-event", "suspend", "resume", "terminate", "suspended"]) {
    await recorded(api, await api.start("waiter", undefined, id), "TaskCompleted");
  }
  for (const id of ["resume", "suspended"]) {
    await ok(api.post(instance(id, "suspend")));
    await api.reaches(id, "Suspended");
    await api.raise(id, "go", "while suspended");
    await recorded(api, id, "EventRaised");
  }
  await api.start("parent", "waiter", "family");
  await recorded(api, "family-child", "TaskCompleted");

  const timers = { "near-timer": 600, "far-timer": 1800, "timer-not-due": 2 * 86_400 };
  for (const [id, seconds] of Object.entries(timers)) {
    await recorded(api, await api.start("sleeper", seconds, id), "TimerCreated");
  }

  await api.start("pair", undefined, "scheduled", {
    startAt: new Date(Date.now() + 1_800_000).toISOString(),
  });
  await api.raise("scheduled", "one", 1);
  await api.raise("scheduled", "two", 2);

  await api.start("counter", 0, "continued");
  await keyedEvent(api);
  await waitFor(async () => (await api.status("continued")).customStatus?.total === 1);
  await api.raise("continued", "add", 2);
  await waitFor(async () => (await api.status("continued")).customStatus?.total === 3);
}

/** An activity's result that storage put off, a child's report, and an activity that storage refused for good. */
async function leaveResults(api: Api, proxy: StorageProxy): Promise<void> {
  await runOnly(api.host, controls);
  for (const id of ["result", "parked"]) await recorded(api, await api.start("echo", 1, id), "TaskScheduled");
  await api.start("parent", "echo", "report");
  await recorded(api, "report-child", "TaskScheduled");

  proxy.fail((request) => request.writes && onHistoryOf("result")(request), 503, { times: Infinity });
  proxy.fail(onHistoryOf("parked"), 403, { times: Infinity });
  const resent = proxy.after({ resource: /control/, message: /"InstanceId":"result"/ }, () => undefined);
  const oneDelivery = { AzureFunctionsJobHost__extensions__queues__maxDequeueCount: "1" };
  await runOnly(api.host, ["activities", "maintain"], oneDelivery);
  await resent.reached();
  await api.ended("report-child");
  await waitFor(async () => (await ok(api.get("poison"))).messages.length === 1, { timeoutMs: 130_000 });
  proxy.reset();
}

/** Its control queue is one that holds none of the messages left so far. */
async function leaveActivity(api: Api): Promise<void> {
  await runOnly(api.host, [controls[partitionOf("queued-activity", controls.length)]!]);
  await recorded(api, await api.start("echo", 1, "queued-activity"), "TaskScheduled");
}

async function leaveRequests(api: Api): Promise<void> {
  await runOnly(api.host, []);
  await api.start("echo", 1, "start");
  await api.start("echo", largeText, "large-start");
  await api.raise("event", "go", "in flight");
  await api.raise("large-event", "go", largeText);
  for (const action of ["suspend", "resume", "terminate"]) {
    await ok(api.post(instance(action, action), undefined, { reason: "in flight" }));
  }
}
