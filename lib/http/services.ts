import type { Engine } from "../engine/engine.js";
import type { Registry } from "../engine/registry.js";
import type { TaskHub } from "../hub/hub.js";
import type { Purges } from "../instances/purge/purge.js";
import type { Retention } from "../repair/retention/retention.js";
import type { BulkRewinds } from "../repair/bulk/bulk-rewinds.js";
import type { Repairs } from "../repair/diagnosis/repairs.js";
import type { Operations } from "../repair/operations/operations.js";
import type { Sweeps } from "../repair/sweep/sweeps.js";
import type { Triage } from "../repair/triage.js";
import type { Scans } from "../scan/scans.js";
import type { Settings } from "../settings/settings.js";
import { RespoolError } from "../util/errors.js";
import type { Runtime } from "../util/runtime.js";
import type { IdempotencyKeys } from "./idempotency-keys.js";

/** What the routes work with. */
export interface Services {
  readonly runtime: Runtime;
  readonly settings: Settings;
  readonly registry: Registry;
  /** The functions that are not served, because the app has a route of its own there. */
  readonly leftOut: ReadonlySet<string>;
  readonly hubs: { readonly all: readonly TaskHub[]; named(alias?: string): TaskHub };
  readonly idempotencyKeys: IdempotencyKeys;
  readonly engine: Engine;
  readonly purges: Purges;
  readonly scans: Scans;
  readonly operations: Operations;
  readonly repairs: Repairs;
  readonly sweeps: Sweeps;
  readonly bulk: BulkRewinds;
  readonly triage: Triage;
  readonly retention: Retention;
  /** Settles once our own tables and queues exist. */
  prepare(): Promise<void>;
}

export function readOnlyHub(alias: string): RespoolError {
  return new RespoolError(
    "forbidden",
    "read-only-hub",
    `Hub ${alias} is attached read-only.`,
    `Add ${alias} to RESPOOL_WRITABLE_HUBS. A dry run needs no such right.`,
  );
}

/** The hub's storage would refuse too, but only after work had begun. */
export function checkWritable(hub: TaskHub): void {
  if (!hub.writable) throw readOnlyHub(hub.alias);
}
