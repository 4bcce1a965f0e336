import { guidOf, requestMessage } from "../../history/entities/messages.js";
import { entitySpan } from "../../history/spans.js";
import type { TaskHub } from "../../hub/hub.js";
import { checkPayloadSize } from "../../hub/payloads.js";
import { invalid, RespoolError } from "../../util/errors.js";
import { inSenderSpan } from "../../util/tracing.js";
import { sendToEntities } from "./unsent.js";

export interface EntitySignal {
  readonly op: string;
  /** As JSON. */
  readonly input?: string;
  /** On our own hub, a signal that is repeated with the same one takes effect once. */
  readonly signalId?: string;
  /** Deletes the state, and runs no code. */
  readonly force?: boolean;
}

export function unknownEntityName(name: string): RespoolError {
  return invalid("unknown-entity-name", `This app has no entity "${name}".`, "Check the name, or the hub.");
}

export function entityNotFound(entityId: string): RespoolError {
  return new RespoolError(
    "missing",
    "unknown-entity",
    `The entity "${entityId}" does not exist.`,
    "Check its key, in which letter case counts. An entity exists once an operation has set its state.",
  );
}

export async function signalEntity(hub: TaskHub, entityId: string, signal: EntitySignal): Promise<void> {
  const { op, input, signalId, force } = signal;
  checkPayloadSize("The input", input);
  if (force && hub.kind === "attached") {
    throw invalid(
      "force-on-attached-hub",
      "The official runtime deletes an entity only through the entity's own code.",
      `Leave force out, or purge the instance "${entityId}".`,
    );
  }
  const id = guidOf(signalId ?? hub.runtime.newId());
  const Timestamp = hub.runtime.now().toISOString();
  const keyed = signalId !== undefined || undefined;
  const request = { op, signal: true, input, id, Timestamp, keyed, force: force || undefined };
  await inSenderSpan(entitySpan(entityId, op), ({ context: parentTraceContext }) =>
    sendToEntities(hub, [requestMessage(entityId, { ...request, parentTraceContext })]),
  );
}
