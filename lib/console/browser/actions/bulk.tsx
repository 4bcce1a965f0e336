import { useState, type ReactNode } from "react";
import { scanPath } from "../../../api/client.js";
import type { BulkOutcome } from "../../../api/replies/rewinds.js";
import type { ScanStatus } from "../../../api/replies/scans.js";
import type { Outcome } from "../data/changes.js";
import type { ConsoleClient } from "../data/client.js";
import { scanToEnd } from "../data/scans.js";
import { counted, Link, number, Quiet } from "../parts/basics.js";
import { ChangeDialog } from "./change-dialog.js";
import { Outcomes } from "./plans.js";
import { fieldsOf, Overrides, plainRewind, RewindFields, type RewindForm } from "./rewind-form.js";

interface BulkPlan {
  readonly scan: ScanStatus;
  readonly first: readonly BulkOutcome[];
}

async function dryRun(
  api: ConsoleClient,
  path: string,
  body: object,
  signal: AbortSignal,
): Promise<BulkPlan> {
  const scan = await scanToEnd(api, path, { ...body, reason: "Preview", dryRun: true }, signal);
  const { items } = await api.page(`${scanPath(scan.id)}/results`, "results", { top: 20 });
  return { scan, first: items as BulkOutcome[] };
}

function show({ scan: { id, counters, results }, first }: BulkPlan): ReactNode {
  const { planned = 0, skipped = 0 } = counters;
  return (
    <>
      <p>
        <b>{counted(planned, "instance")} will be changed.</b>{" "}
        {skipped > 0 && `${number(skipped)} will be skipped.`}
      </p>
      <Outcomes outcomes={first} />
      {results > first.length && (
        <Quiet>
          These are the first {first.length}.{" "}
          <Link to="scan" query={{ id }}>
            Leave this dialog to read the whole plan.
          </Link>
        </Quiet>
      )}
    </>
  );
}

const hasWork = ({ scan }: BulkPlan): boolean => Boolean(scan.counters.planned);
const started = ({ id }: ScanStatus): Outcome => ({ job: { view: "scan", id } });

/** The real run takes only what the dry run planned, at the versions that it saw. */
export function BulkRewindDialog({ title, filter }: { title: string; filter: object }): ReactNode {
  const [form, setForm] = useState(plainRewind);
  const set = (change: Partial<RewindForm>): void => setForm({ ...form, ...change });
  const fields = fieldsOf(form);
  return (
    <ChangeDialog
      title={title}
      verb="Rewind"
      asksReason
      options={fields}
      form={() => (
        <RewindFields form={form} set={set}>
          <Overrides form={form} set={set} asked="any" />
        </RewindFields>
      )}
      plan={(api, signal) => dryRun(api, "rewinds", { ...fields, filter }, signal)}
      show={show}
      canSend={hasWork}
      send={async (api, { scan }, reason) =>
        started(await api.post("rewinds", { fromScan: scan.id, reason }))
      }
    />
  );
}

/** It offers no force, since that could discard results that arrive after the plan. Each rewind can be forced alone. */
export function BulkUndoDialog({ scanId }: { scanId: string }): ReactNode {
  const path = `${scanPath(scanId)}/undo`;
  return (
    <ChangeDialog
      title="Undo the bulk rewind"
      verb="Undo"
      asksReason
      options={{}}
      plan={(api, signal) => dryRun(api, path, {}, signal)}
      show={show}
      canSend={hasWork}
      send={async (api, _, reason) => started(await api.post(path, { reason }))}
    />
  );
}
