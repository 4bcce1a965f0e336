import { expect } from "vitest";
import type { SchedulerState } from "../../../lib/history/entities/state.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { readEntity } from "../../../lib/instances/entities/read.js";
import { waitFor } from "../../support/wait.js";
import type { Peer } from "../peer/peer.js";
import type { Json, Step } from "../peer/program.js";

/** The plain peer has no entities. */
export const entityKinds = ["javascript", "extension", "isolated"] as const;

export const idOf = (key: string) => `@counter@${key}`;
export const push = (key: string, input: Json): Step => ({ counter: key, op: "push", input });
export const post = (key: string, input: Json): Step => ({ signal: key, op: "push", input });
export const get = (key: string): Step => ({ counter: key, op: "get" });
/** Gives `[null, null]`. */
export const gate: Step = [{ status: "waiting" }, { event: "Go" }];

export async function atGate(peer: Peer, id: string): Promise<void> {
  await waitFor(async () => expect(await peer.status(id)).toMatchObject({ customStatus: "waiting" }));
}

export async function outputOf(peer: Peer, id: string): Promise<Json> {
  const { runtimeStatus, output } = await peer.waitForEnd(id, { timeoutMs: undefined });
  expect(runtimeStatus, JSON.stringify(output)).toBe("Completed");
  return output;
}

export async function storedAt(hub: TaskHub, key: string): Promise<SchedulerState> {
  return (await readEntity(hub, idOf(key)))?.state ?? {};
}

export async function stateOf(hub: TaskHub, key: string): Promise<Json> {
  return JSON.parse((await storedAt(hub, key)).state ?? "null");
}

export async function becomes(hub: TaskHub, key: string, state: Json): Promise<void> {
  await waitFor(async () => expect(await stateOf(hub, key)).toEqual(state));
}

export async function queues(hub: TaskHub, key: string, requests: number): Promise<void> {
  await waitFor(async () => expect((await storedAt(hub, key)).queue).toHaveLength(requests));
}
