/* eslint-disable @typescript-eslint/no-unsafe-class-instance-assignment -- the package declares these classes, and exports none of them */
import azure from "@azure/functions";
import type { HttpRequest, HttpResponse, InvocationContext } from "@azure/functions";
import type {
  DurableClient,
  DurableOrchestrationStatus,
  EntityId,
  GetStatusOptions,
  HttpManagementPayload,
  OrchestrationFilter,
  PurgeHistoryResult,
  RestartOptions,
  StartNewOptions,
  TaskHubOptions,
  WaitForCompletionOptions,
} from "durable-functions";
import { EntityStateResponse } from "durable-functions";
import { jobHasEnded } from "../api/conventions.js";
import { currentApp } from "../app/current.js";
import { registry } from "../app/registries.js";
import { RespoolError } from "../util/errors.js";
import { plainOf, stringifyExact } from "../util/json.js";
import { inInvocation } from "../util/tracing.js";
import { readSettings } from "../settings/settings.js";
import { readEntity } from "../instances/entities/read.js";
import { signalEntity, unknownEntityName } from "../instances/entities/signal.js";
import { listInstances } from "../instances/list/list.js";
import type { PurgeResult } from "../instances/purge/purge.js";
import { restartInstance } from "../instances/restart.js";
import { sendSignal, type SignalRequest } from "../instances/signals.js";
import { startInstance } from "../instances/start.js";
import { getStatus } from "../instances/status/status.js";
import { entityIdOf } from "../history/entities/address.js";
import { entityExists } from "../history/entities/state.js";
import { hasEnded } from "../history/events.js";
import { managementLinks, withQuery } from "../http/links.js";
import type { TaskHub } from "../hub/hub.js";
import { resumeOthers } from "../repair/resume-family.js";
import { apiBase, ownOrigin } from "./address.js";
import { clientStatus, instanceFilter } from "./statuses.js";

const scanPollMilliseconds = 1000;

function requireText(name: string, value: unknown): void {
  if (typeof value !== "string" || value === "") throw new Error(`${name} must be a valid string.`);
}

/** As in official links, a connection can only repeat what the settings say: it never chooses an account. */
async function hubOf({ taskHubName, connectionName }: TaskHubOptions = {}): Promise<TaskHub> {
  const hub = (await currentApp()).hubs.named(taskHubName);
  const known = ["storage", hub.connection.toLowerCase()];
  if (!connectionName || known.includes(connectionName.toLowerCase())) return hub;
  throw new Error(`Hub ${hub.alias} is reached through ${hub.connection}, not ${connectionName}.`);
}

/** The official client takes it for a success when the instance has ended, and apps rely on that. */
async function signal(instanceId: string, request: SignalRequest, options?: TaskHubOptions): Promise<void> {
  requireText("instanceId", instanceId);
  const replayEnded = (await currentApp()).settings.allowReplayingTerminalInstances;
  try {
    await sendSignal(await hubOf(options), instanceId, request, { replayEnded });
  } catch (error) {
    if (!(error instanceof RespoolError && error.kind === "gone")) throw error;
  }
}

/** The caller is promised a count, so it waits for a purge that a scan has taken over. */
async function purgeResult({ instancesDeleted, scan }: PurgeResult): Promise<PurgeHistoryResult> {
  const { scans, hubs } = await currentApp();
  let status = scan;
  while (status && !jobHasEnded(status)) {
    await hubs.own.runtime.sleep(scanPollMilliseconds);
    status = await scans.status(status.id);
  }
  if (status && status.state !== "completed") {
    throw new Error(`The purge is not complete: its scan ${status.id} is ${status.state}.`);
  }
  return { instancesDeleted: instancesDeleted + (status?.counters.instancesDeleted ?? 0) };
}

function jsonResponse(status: number, body: unknown, headers?: Record<string, string>): HttpResponse {
  return new azure.HttpResponse({
    status,
    body: stringifyExact(body),
    headers: { "Content-Type": "application/json", ...headers },
  });
}

/** `DurableClient`, on the engine in this process. */
class Client implements DurableClient {
  readonly taskHubName = readSettings(process.env).hub;
  readonly uniqueWebhookOrigins = [ownOrigin(process.env)];

  constructor(private readonly invocation: InvocationContext | undefined) {}

  async startNew(orchestratorFunctionName: string, options: StartNewOptions = {}): Promise<string> {
    requireText("orchestratorFunctionName", orchestratorFunctionName);
    const name = registry.orchestration(orchestratorFunctionName)?.name;
    if (name === undefined) {
      const known = registry.orchestrationNames().join(", ") || "none";
      throw new Error(`This app has no orchestrator "${orchestratorFunctionName}". It has: ${known}.`);
    }
    const hub = await hubOf();
    // The official client puts the id in an address, so a number will do, and an empty one is none.
    const given = options.instanceId as string | number | undefined;
    const request = {
      name,
      instanceId: given ? String(given) : undefined,
      input: JSON.stringify(options.input),
      version: options.version ?? registry.versioning.defaultVersion,
    };
    return inInvocation(this.invocation, () => startInstance(hub, request));
  }

  async restart(instanceId: string, how: boolean | RestartOptions = true): Promise<string> {
    requireText("instanceId", instanceId);
    if (typeof how !== "boolean") requireText("newInstanceId", how.newInstanceId);
    const request = typeof how === "boolean" ? { newInstanceId: how ? undefined : instanceId } : how;
    const hub = await hubOf();
    return inInvocation(this.invocation, () => restartInstance(hub, instanceId, request));
  }

  async getStatus(
    instanceId: string,
    options?: GetStatusOptions & TaskHubOptions,
  ): Promise<DurableOrchestrationStatus> {
    requireText("instanceId", instanceId);
    try {
      return clientStatus(plainOf(await getStatus(await hubOf(options), instanceId, options)));
    } catch (error) {
      // Apps tell an unknown instance from trouble by these words in the official client's message.
      if (error instanceof RespoolError && error.code === "unknown-instance") {
        throw new RespoolError(error.kind, error.code, `${error.message} (HTTP 404 response)`, error.remedy);
      }
      throw error;
    }
  }

  getStatusAll(): Promise<DurableOrchestrationStatus[]> {
    return this.getStatusBy({});
  }

  async getStatusBy(given: OrchestrationFilter): Promise<DurableOrchestrationStatus[]> {
    const filter = instanceFilter(given);
    const hub = await hubOf();
    const statuses: DurableOrchestrationStatus[] = [];
    let continuationToken: string | undefined;
    do {
      const page = await listInstances(hub, { filter, top: 1000, continuationToken });
      statuses.push(...plainOf(page.instances).map(clientStatus));
      continuationToken = page.continuationToken;
    } while (continuationToken !== undefined);
    return statuses;
  }

  async purgeInstanceHistory(instanceId: string): Promise<PurgeHistoryResult> {
    requireText("instanceId", instanceId);
    const { purges, hubs } = await currentApp();
    return purgeResult(await purges.purgeOne(hubs.own, instanceId));
  }

  async purgeInstanceHistoryBy(filter: OrchestrationFilter): Promise<PurgeHistoryResult> {
    const { purges, hubs } = await currentApp();
    return purgeResult(await purges.purgeBy(hubs.own, instanceFilter(filter)));
  }

  async raiseEvent(
    instanceId: string,
    eventName: string,
    eventData: unknown,
    options?: TaskHubOptions,
  ): Promise<void> {
    requireText("eventName", eventName);
    await signal(
      instanceId,
      { type: "EventRaised", name: eventName, input: JSON.stringify(eventData) },
      options,
    );
  }

  terminate(instanceId: string, reason: string): Promise<void> {
    return signal(instanceId, { type: "ExecutionTerminated", reason });
  }

  suspend(instanceId: string, reason: string): Promise<void> {
    return signal(instanceId, { type: "ExecutionSuspended", reason });
  }

  async resume(instanceId: string, reason: string): Promise<void> {
    requireText("instanceId", instanceId);
    await resumeOthers((await currentApp()).operations, await hubOf(), instanceId, reason);
    await signal(instanceId, { type: "ExecutionResumed", reason });
  }

  async rewind(instanceId: string, reason: string, options?: TaskHubOptions): Promise<void> {
    requireText("instanceId", instanceId);
    const hub = await hubOf(options);
    // A rewind can also reopen an instance that has completed. Code written for this call expects a refusal.
    const { runtimeStatus } = await getStatus(hub, instanceId, { showInput: false });
    if (runtimeStatus !== "Failed") {
      throw new Error(`The client rewinds only failed instances, and "${instanceId}" is ${runtimeStatus}.`);
    }
    const { operations } = await currentApp();
    await inInvocation(this.invocation, () => operations.rewind(hub, instanceId, { reason }));
  }

  async readEntityState<State>(
    entity: EntityId,
    options?: TaskHubOptions,
  ): Promise<EntityStateResponse<State>> {
    const found = await readEntity(await hubOf(options), entityIdOf(entity));
    const exists = found !== undefined && entityExists(found.state);
    return new EntityStateResponse(
      exists,
      exists ? (JSON.parse(found.state.state ?? "null") as State) : undefined,
    );
  }

  async signalEntity(entity: EntityId, op = "", content?: unknown, options?: TaskHubOptions): Promise<void> {
    const [hub, entityId] = [await hubOf(options), entityIdOf(entity)];
    if (hub.kind === "own" && !registry.entity(entity.name)) throw unknownEntityName(entity.name);
    await inInvocation(this.invocation, () =>
      signalEntity(hub, entityId, { op, input: JSON.stringify(content) }),
    );
  }

  createHttpManagementPayload(instanceId: string): HttpManagementPayload {
    return this.links(ownOrigin(process.env), instanceId);
  }

  createCheckStatusResponse(request: HttpRequest | undefined, instanceId: string): HttpResponse {
    const url = request?.url === undefined ? undefined : new URL(request.url);
    const links = this.links(url?.origin ?? ownOrigin(process.env), instanceId);
    const location = withQuery(links.statusQueryGetUri, { code: url?.searchParams.get("code") ?? undefined });
    return jsonResponse(202, links, { Location: location, "Retry-After": "10" });
  }

  async waitForCompletionOrCreateCheckStatusResponse(
    request: HttpRequest,
    instanceId: string,
    {
      timeoutInMilliseconds: timeout = 10_000,
      retryIntervalInMilliseconds: interval = 1000,
    }: WaitForCompletionOptions = {},
  ): Promise<HttpResponse> {
    if (!(interval <= timeout)) {
      throw new Error(
        `retryIntervalInMilliseconds (${interval}) may not exceed timeoutInMilliseconds (${timeout}).`,
      );
    }
    const hub = await hubOf();
    const deadline = hub.runtime.now().getTime() + timeout;
    for (;;) {
      const status = await getStatus(hub, instanceId);
      if (status.runtimeStatus === "Completed") return jsonResponse(200, status.output);
      if (hasEnded(status.runtimeStatus)) {
        return jsonResponse(status.runtimeStatus === "Failed" ? 500 : 200, clientStatus(status));
      }
      const left = deadline - hub.runtime.now().getTime();
      if (left <= 0) return this.createCheckStatusResponse(request, instanceId);
      await hub.runtime.sleep(Math.min(left, interval));
    }
  }

  private links(origin: string, instanceId: string): HttpManagementPayload {
    const query = { taskHub: this.taskHubName, connection: "Storage" };
    return managementLinks(apiBase(origin, process.env), instanceId, query);
  }
}

/** Works in any function and any activity, with or without `input.durableClient()`. */
export const getClient: (context: InvocationContext) => DurableClient = (context) => new Client(context);
