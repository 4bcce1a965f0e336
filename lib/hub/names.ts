import type { Condition } from "../storage/ports.js";
import { equals } from "../storage/rows.js";
import { invalid } from "../util/errors.js";
import { derivedId } from "../util/runtime.js";

/** The format of everything that Respool adds to a hub: columns, tables, blobs and message fields. */
export const hubFormat = 2;

export const sentinelKey = "sentinel";

export interface HubNames {
  readonly history: string;
  readonly instances: string;
  readonly partitions: string;
  readonly activities: string;
  readonly payloads: string;
  readonly leases: string;
  control(partition: number): string;
}

export function hubNames(hub: string): HubNames {
  const lower = hub.toLowerCase();
  return {
    history: `${hub}History`,
    instances: `${hub}Instances`,
    partitions: `${hub}Partitions`,
    activities: `${lower}-workitems`,
    payloads: `${lower}-largemessages`,
    leases: `${lower}-leases`,
    control: (partition) => `${lower}-control-${String(partition).padStart(2, "0")}`,
  };
}

export interface OwnNames {
  readonly tables: Readonly<
    Record<
      | "timers"
      | "inbox"
      | "children"
      | "receipts"
      | "poison"
      | "operations"
      | "scans"
      | "requests"
      | "bindings",
      string
    >
  >;
  readonly queues: Readonly<Record<"operations" | "scans", string>>;
  readonly containers: Readonly<Record<"journal" | "scans", string>>;
}

/** What Respool keeps beside its own hub. An attached hub gets none of these. */
export function ownNames(hub: string): OwnNames {
  const lower = hub.toLowerCase();
  return {
    tables: {
      timers: `${hub}Timers`,
      inbox: `${hub}Inbox`,
      children: `${hub}Children`,
      receipts: `${hub}Receipts`,
      poison: `${hub}Poison`,
      operations: `${hub}Operations`,
      scans: `${hub}Scans`,
      requests: `${hub}Requests`,
      bindings: `${hub}Bindings`,
    },
    queues: { operations: `${lower}-operations`, scans: `${lower}-tablescan` },
    containers: { journal: `${lower}-journal`, scans: `${lower}-scans` },
  };
}

/**
 * The queues of an activity with bindings. They end in a hash of its name, which is as long as still leaves room
 * for the longest hub's name and "-poison".
 */
export function activityQueues(
  hub: string,
  activity: string,
): { readonly run: string; readonly write: string } {
  const hash = (parseInt(derivedId(activity.toLowerCase()).slice(0, 12), 16) % 36 ** 6).toString(36);
  const named = (step: string): string => `${hub.toLowerCase()}-${step}-${hash.padStart(6, "0")}`;
  return { run: named("run"), write: named("out") };
}

/** 32-bit FNV-1a of the id's UTF-8 bytes picks the control queue. */
export function partitionOf(instanceId: string, partitionCount: number): number {
  let hash = 2166136261;
  for (const byte of Buffer.from(instanceId)) hash = Math.imul(hash ^ byte, 16777619);
  return (hash >>> 0) % partitionCount;
}

const reserved = "/\\#?";
const controlShift = 0xc0;

export function keyOf(instanceId: string): string {
  return instanceId.replace(/[\^/\\#?\p{Cc}]/gu, (character) => {
    if (character === "^") return "^^";
    const digit = reserved.indexOf(character);
    return `^${digit >= 0 ? digit : String.fromCharCode(character.charCodeAt(0) + controlShift)}`;
  });
}

/** Selects the rows of one instance. */
export function ofInstance(instanceId: string): Condition {
  return equals("PartitionKey", keyOf(instanceId));
}

export function instanceIdOf(partitionKey: string): string {
  return partitionKey.replace(/\^(.)/gs, (_, code: string) => {
    if (code === "^") return "^";
    return reserved[Number(code)] ?? String.fromCharCode(code.charCodeAt(0) - controlShift);
  });
}

export function rowKeyOf(index: number): string {
  return index.toString(16).toUpperCase().padStart(16, "0");
}

const longestInstanceId = 256;

/** The official rules for a new id, and ours: it must survive a URL's path and a blob's name. */
export function checkNewInstanceId(instanceId: string): void {
  const faults: [boolean, string][] = [
    [instanceId.trim() === "", "is empty"],
    [instanceId.length > longestInstanceId, `has more than ${longestInstanceId} characters`],
    [instanceId.startsWith("@"), 'starts with "@", which marks an entity'],
    [/^\.\.?$/.test(instanceId), "is only dots"],
    [/[/\\#?\p{Cc}\p{Cs}]/u.test(instanceId), "holds one of / \\ # ? or a control character"],
  ];
  const fault = faults.find(([applies]) => applies);
  if (!fault) return;
  throw invalid(
    "invalid-instance-id",
    `The instance id ${JSON.stringify(instanceId.slice(0, longestInstanceId))} ${fault[1]}.`,
    "Choose another id, or leave it out to get a generated one.",
  );
}
