import type { OperationKind } from "../../api/replies/operations.js";
import { conflict } from "../../util/errors.js";
import { derivedId } from "../../util/runtime.js";
import type { TaskHub } from "../../hub/hub.js";
import { busy, idInUse, overtaken } from "../refusals.js";
import { newFolder, type OperationWork } from "./journal.js";
import type { Origin } from "./operation.js";
import type { OperationRecord, RecordFields, Records } from "./records.js";
import type { JournalCleanup } from "./journal-cleanup.js";
import type { Runner } from "./runner.js";

const attempts = 5;
const repeatMilliseconds = 60_000;
const longestCaller = 300;

export interface Submission {
  readonly hub: TaskHub;
  readonly kind: OperationKind;
  readonly instanceId: string;
  readonly reason: string;
  readonly undoes?: string;
  /** The request's fields, by which a duplicate is recognized. */
  readonly request: object;
  readonly origin: Origin;
  /** Reads and decides. It is called again if the instance moves on before the first write. */
  readonly plan: () => Promise<OperationWork>;
}

function fingerprintOf({ hub, kind, instanceId, undoes = "", request }: Submission): string {
  const fields = Object.entries(request).filter(([, value]) => value !== undefined);
  return derivedId(
    hub.alias,
    kind,
    instanceId,
    undoes,
    JSON.stringify(fields.sort(([a], [b]) => (a < b ? -1 : 1))),
  );
}

/** Turns a request into exactly one operation, or into a refusal that leaves none. */
export class Admission {
  constructor(
    private readonly records: Records,
    private readonly runner: Runner,
    private readonly cleanup: JournalCleanup,
  ) {}

  async submit(submission: Submission): Promise<OperationRecord> {
    const { instanceId, origin } = submission;
    const fingerprint = fingerprintOf(submission);
    const known = origin.id === undefined ? undefined : await this.records.get(origin.id);
    if (known && (known.fingerprint !== fingerprint || known.forgotten)) throw idInUse(known.id);
    if (known && known.state !== "running") return known;

    const editions = new Set<string | undefined>();
    for (let attempt = 1; ; attempt++) {
      const record = await this.attempt(submission, fingerprint, editions);
      if (record && record.fingerprint !== fingerprint) throw idInUse(record.id);
      if (record && (record.state !== "failed" || record.stage === "switching")) return record;
      // It lost a race before it changed anything.
      if (record) await this.cleanup.remove(record);
      if (attempt < attempts) continue;
      const { code, message, remedy } = record?.error ?? overtaken(instanceId);
      throw conflict(code, message, remedy);
    }
  }

  private async attempt(
    submission: Submission,
    fingerprint: string,
    editions: Set<string | undefined>,
  ): Promise<OperationRecord | undefined> {
    const { hub, kind, instanceId, reason, undoes, origin } = submission;
    // Plan before looking for a duplicate: if one has already changed what the plan read, it is then found.
    const [planned] = await Promise.allSettled([submission.plan()]);
    const latest = await this.records.latest(hub.alias, instanceId);
    const earlier = await this.earlierDuplicate(submission, fingerprint, latest);
    if (earlier) return this.runner.run(earlier);
    if (latest?.state === "running") throw busy(instanceId, latest.id);
    if (planned.status === "rejected") throw planned.reason;

    const own = planned.value.switches.find((change) => change.instanceId === instanceId);
    if (editions.add(own?.before.sentinel.edition).size > 1) throw overtaken(instanceId);
    const now = hub.runtime.now();
    const fields: RecordFields = {
      // Duplicates that arrive together see one version, and so share an id.
      id: origin.id ?? derivedId(fingerprint, own?.before.sentinel.etag ?? hub.runtime.newId()),
      kind,
      taskHub: hub.alias,
      instanceId,
      state: "running",
      stage: "locking",
      reason,
      caller: origin.caller?.slice(0, longestCaller),
      scanId: origin.scanId,
      undoes,
      createdTime: now.toISOString(),
      journal: newFolder(now, hub.runtime.newId()),
      fingerprint,
      executionId: own?.sentinel.executionId,
    };
    return this.runner.begin(hub, fields, planned.value);
  }

  /** Without an id, the same request is a duplicate for a minute, unless the instance has failed again since. */
  private async earlierDuplicate(
    { hub, kind, instanceId, origin }: Submission,
    fingerprint: string,
    latest: OperationRecord | undefined,
  ): Promise<OperationRecord | undefined> {
    if (origin.id !== undefined) return this.records.get(origin.id);
    if (latest?.fingerprint !== fingerprint) return undefined;
    if (latest.state === "running") return latest;
    const age = hub.runtime.now().getTime() - Date.parse(latest.completedTime ?? "");
    // A second import finds its ids in use, and is told so.
    const repeats = kind !== "repair" && kind !== "import";
    if (latest.state === "failed" || !repeats || age > repeatMilliseconds) return undefined;
    const row = await hub.instances.get(instanceId);
    const failedAgain =
      kind === "rewind" && (row?.runtimeStatus === "Failed" || row?.runtimeStatus === "Terminated");
    return row?.executionId === latest.executionId && !failedAgain ? latest : undefined;
  }
}
