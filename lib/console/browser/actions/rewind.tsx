import { useState, type ReactNode } from "react";
import { ApiError, operationPath } from "../../../api/client.js";
import type { RepairPlan } from "../../../api/replies/diagnosis.js";
import type { HistoryRow, InstanceStatus } from "../../../api/replies/instances.js";
import type { Operation } from "../../../api/replies/operations.js";
import type { RewindPlan } from "../../../api/replies/rewinds.js";
import { indented, jsonLine } from "../../../util/json.js";
import type { Outcome } from "../data/changes.js";
import type { ConsoleClient } from "../data/client.js";
import { ChangeDialog } from "./change-dialog.js";
import { versionOf } from "./targets.js";
import { needsForce, RepairPlanView, RewindPlanView } from "./plans.js";
import { fieldsOf, Overrides, plainRewind, RewindFields, type RewindForm } from "./rewind-form.js";

const started = ({ id }: Operation): Outcome => ({ job: { view: "operation", id } });

interface RewindProps {
  readonly instance: InstanceStatus;
  readonly step?: { readonly index: number; readonly executionId: string; readonly title: string };
  readonly preset?: Partial<RewindForm>;
}

/** Checked after the plan, whose version then holds the instance to this execution. */
async function checkStep(
  api: ConsoleClient,
  instanceId: string,
  { index, executionId }: NonNullable<RewindProps["step"]>,
): Promise<void> {
  const row = await api.onInstance<HistoryRow>("GET", instanceId, `/history/${index}`);
  if (row.executionId === executionId) return;
  const message =
    "The instance has been rewound or has continued as new, so that row may now be another step.";
  throw new ApiError({ code: "step-gone", message, remedy: "Close this, and choose the step again." }, 409);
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
      plan={async (api) => {
        const body = { ...fields, reason: "Preview", dryRun: true };
        const planned = await api.onInstance<{ plan: RewindPlan }>("POST", instanceId, "/rewind", { body });
        if (step && form.point === "step") await checkStep(api, instanceId, step);
        return planned;
      }}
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
