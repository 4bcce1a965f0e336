import { expect } from "vitest";
import { layouts } from "../../lib/hub/tables/columns.js";
import type { Api } from "../support/api.js";
import type { Peer } from "./peer/peer.js";

const seconds = (time: string) => Math.floor(Date.parse(time) / 1000);

/** Payloads are JSON, but failures and reasons are bare text. */
function valueOf(text: unknown): unknown {
  try {
    return JSON.parse(String(text ?? null));
  } catch {
    return text || null;
  }
}

/** The extension's client trims an output that is not JSON. */
export const trimmed = (output: unknown) => (typeof output === "string" ? output.trim() : output);

/** Our HTTP API and the official client must say the same of an instance, whichever runtime wrote it. */
export async function expectAgreement(api: Api, peer: Peer, id: string): Promise<void> {
  const statusOf = ({ name, instanceId, runtimeStatus, input, output, customStatus, ...times }) => ({
    ...{ name, instanceId, runtimeStatus, input, output: trimmed(output), customStatus },
    times: [times.createdTime, times.lastUpdatedTime].map(seconds),
  });
  expect(statusOf(await api.status(id))).toEqual(statusOf((await peer.status(id))!));

  const ours = (await api.history(id)).events.map((event) => ({
    type: layouts[event.type].number,
    time: Date.parse(event.timestamp),
    taskId: event.taskId ?? -1,
    result: event.result ?? null,
    failure: event.failure?.ErrorMessage,
  }));
  const theirs = (await peer.history(id)).map((event) => ({
    type: event.EventType,
    time: Date.parse(event.Timestamp),
    taskId:
      event.EventType === layouts.GenericEvent.number
        ? -1
        : (event.TaskScheduledId ?? event.TimerId ?? event.EventId),
    result: valueOf(event.Result),
    failure: (event.FailureDetails as { ErrorMessage: string } | undefined)?.ErrorMessage,
  }));
  expect(ours).toEqual(theirs);
}
