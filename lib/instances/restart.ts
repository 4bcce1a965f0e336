import type { TaskHub } from "../hub/hub.js";
import { unknownInstance } from "./unknown-instance.js";
import { startInstance } from "./start.js";
import { invalid } from "../util/errors.js";

export interface RestartRequest {
  /** By default a new one. Its own id starts it over, which needs it to have ended. */
  readonly newInstanceId?: string;
  /** By default, the version that it had. */
  readonly version?: string;
  /** The same id again starts nothing more. */
  readonly startId?: string;
}

/** Starts an orchestration with the stored name, input and tags of an instance, and gives its id. */
export async function restartInstance(
  hub: TaskHub,
  instanceId: string,
  request: RestartRequest,
): Promise<string> {
  const row = await hub.instances.get(instanceId);
  if (!row) {
    // The official route answers 400 here, and runbooks expect it.
    const { code, message, remedy } = unknownInstance(hub, instanceId);
    throw invalid(code, message, remedy);
  }
  return startInstance(hub, {
    name: row.name,
    instanceId: request.newInstanceId,
    input: await hub.instances.inputOf(row),
    version: request.version ?? row.version,
    tags: row.tags,
    startId: request.startId,
  });
}
