import { useState, type ReactNode } from "react";
import { operationPath } from "../../../api/client.js";
import type { RepairPlan } from "../../../api/replies/diagnosis.js";
import type { InstanceStatus } from "../../../api/replies/instances.js";
import type { Operation } from "../../../api/replies/operations.js";
import type { RewindPlan } from "../../../api/replies/rewinds.js";
import { indented, jsonLine } from "../../../util/json.js";
import type { Outcome } from "../data/changes.js";
import { ChangeDialog } from "./change-dialog.js";
import { versionOf } from "./manage.js";
import { needsForce, RepairPlanView, RewindPlanView } from "./plans.js";
import { fieldsOf, Overrides, plainRewind, RewindFields, type RewindForm } from "./rewind-form.js";

const started = ({ id }: Operation): Outcome => ({ job: { view: "operation", id } });

interface RewindProps {
  readonly instance: InstanceStatus;
  readonly step?: { readonly index: number; readonly title: string };
  readonly preset?: Partial<RewindForm>;
}

export function RewindDialog({
  instance: { instanceId, input, runtimeStatus },
  step,
  preset,
}: RewindProps): ReactNode {
  const point = step ? "step" : runtimeStatus === "Failed" ? "failure" : "end";
  const [form, setForm] = useState<RewindForm>({ ...plainRewind, point, ...preset });
  const [presentInput] = useState(() => indented(jsonLine(input ?? null)));
  const set = (change: Partial<RewindForm>): void => setForm({ ...form, ...change });
  const fields = fieldsOf(form, step?.index);
  return (
    <ChangeDialog<{ plan: RewindPlan }>
      title={`Rewind ${instanceId}`}
      verb="Rewind"
      asksReason
      options={fields}
      form={({ refusal }) => (
        <>
          <RewindFields form={form} set={set} step={step?.title} presentInput={presentInput} />
          <Overrides form={form} set={set} asked={refusal} />
        </>
      )}
      plan={(api) =>
        api.onInstance<{ plan: RewindPlan }>("POST", instanceId, "/rewind", {
          body: { ...fields, reason: "Preview", dryRun: true },
        })
      }
      show={({ plan }) => <RewindPlanView plan={plan} />}
      send={async (api, { plan }, reason) =>
        started(
          await api.onInstance("POST", instanceId, "/rewind", {
            body: { ...fields, reason, expectedVersion: plan.instances[0]?.version },
          }),
        )
      }
    />
  );
}

export function UndoDialog({ operation: { id, kind, instanceId } }: { operation: Operation }): ReactNode {
  const [form, setForm] = useState({ force: false, sendersStopped: false });
  const path = `${operationPath(id)}/undo`;
  return (
    <ChangeDialog
      title={`Undo the ${kind} of ${instanceId}`}
      verb="Undo"
      asksReason
      // Force is left out of the plan, so that its warning stays in view.
      options={{ sendersStopped: form.sendersStopped }}
      form={({ plan, refusal }) => (
        <Overrides
          form={form}
          set={(change) => setForm({ ...form, ...change })}
          asked={needsForce(plan) ? "needs-force" : refusal}
        />
      )}
      plan={async (api) =>
        (await api.post<{ plan: RewindPlan }>(path, { ...form, force: false, dryRun: true })).plan
      }
      show={(plan: RewindPlan) => <RewindPlanView plan={plan} />}
      canSend={(plan) => form.force || !needsForce(plan)}
      send={async (api, plan, reason) =>
        started(await api.post(path, { ...form, reason, expectedVersion: plan.instances[0]?.version }))
      }
    />
  );
}

export function RepairDialog({
  instanceId,
  kind,
  graceSeconds,
}: {
  instanceId: string;
  kind: string;
  graceSeconds?: number;
}): ReactNode {
  const body = { kinds: [kind], graceSeconds };
  return (
    <ChangeDialog
      title={`Repair ${instanceId}`}
      verb="Repair"
      asksReason
      options={body}
      plan={async (api) => ({
        expectedVersion: await versionOf(api, instanceId),
        ...(await api.onInstance<{ plan: RepairPlan }>("POST", instanceId, "/repair", {
          body: { ...body, dryRun: true },
        })),
      })}
      show={({ plan }) => <RepairPlanView plan={plan} />}
      canSend={({ plan }) => plan.repairs.length > 0}
      send={async (api, { expectedVersion }, reason) =>
        started(
          await api.onInstance("POST", instanceId, "/repair", { body: { ...body, reason, expectedVersion } }),
        )
      }
    />
  );
}
