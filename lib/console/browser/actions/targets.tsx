/** The plan of a change that is one request for each instance. */
import type { ReactNode } from "react";
import type { DescendantList, HistoryPage, InstanceStatus } from "../../../api/replies/instances.js";
import { hasEnded, type RuntimeStatus } from "../../../history/events.js";
import { isMissing, isRefusal, type ConsoleClient } from "../data/client.js";
import { Badge, counted } from "../parts/basics.js";

const mostShown = 20;

/** Nothing for an instance whose history is gone or damaged. It must still be possible to repair or purge that. */
export async function versionOf(api: ConsoleClient, instanceId: string): Promise<string | undefined> {
  try {
    return (await api.onInstance<HistoryPage>("GET", instanceId, "/history", { query: { top: 1 } })).version;
  } catch (error) {
    if (isRefusal(error) && error.status !== 401) return undefined;
    throw error;
  }
}

export interface Target {
  readonly instanceId: string;
  readonly status?: RuntimeStatus;
  readonly version?: string;
  readonly below?: DescendantList;
}

export async function targetOf(api: ConsoleClient, instanceId: string, recursive: boolean): Promise<Target> {
  const version = await versionOf(api, instanceId);
  const found = await api
    .onInstance<InstanceStatus>("GET", instanceId, "", { query: { showInput: false } })
    .catch((error: unknown) => {
      if (!isMissing(error)) throw error;
    });
  const below = recursive
    ? await api.onInstance<DescendantList>("GET", instanceId, "/descendants")
    : undefined;
  return { instanceId, version, status: found?.runtimeStatus, below };
}

export function hasLiveMember({ status, below }: Target): boolean {
  return [status, ...(below?.descendants.map((each) => each.runtimeStatus) ?? [])].some(
    (each) => each && !hasEnded(each),
  );
}

export function Below({ list: { descendants, more } }: { list: DescendantList }): ReactNode {
  return (
    <>
      , with {more && "more than "}
      {counted(descendants.length, "descendant")}
      {descendants.slice(0, mostShown).map(({ instanceId, runtimeStatus }) => (
        <p key={instanceId}>
          {instanceId} {runtimeStatus && <Badge>{runtimeStatus}</Badge>}
        </p>
      ))}
      {descendants.length > mostShown && <p>and others</p>}
    </>
  );
}
