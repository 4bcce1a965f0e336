import type { Operation } from "../../api/replies/operations.js";
import type { UndoRequest } from "../../api/rewind-options.js";
import { derivedId } from "../../util/runtime.js";
import type { SystemDriver, SystemStep } from "../../scan/drivers/driver.js";
import type { BulkOutcome } from "../../api/replies/rewinds.js";
import { refuseIfForceNeeded } from "../refusals.js";
import { pollSeconds } from "./polling.js";
import { asSkip, endedAs, outcomeOf } from "./outcomes.js";
import { emitOutcome, type BulkParameters, type BulkServices } from "./rewind-driver.js";

export const undoDriverName = "undo";

export interface UndoParameters extends BulkParameters, UndoRequest {
  /** The bulk rewind. */
  readonly scanId: string;
  /** When the last of its operations has surely been recorded. */
  readonly settledAt: number;
}

export type UndoItem =
  | { readonly task: "list"; readonly continuationToken?: string }
  | { readonly task: "undo"; readonly operationId: string; readonly instanceId: string };

type DriverStep = SystemStep<UndoItem, UndoParameters>;

/** It goes by the journal, not by the rewind's results: a cancelled scan has operations that it never reported. */
export function undoDriver({ hubs, operations }: BulkServices): SystemDriver<UndoItem, UndoParameters> {
  async function list(continuationToken: string | undefined, step: DriverStep): Promise<void> {
    const { taskHub, scanId, settledAt } = step.parameters;
    const hub = hubs.named(taskHub);
    const early = settledAt - hub.runtime.now().getTime();
    if (early > 0) {
      step.again(early / 1000);
      return;
    }
    await step.spend();
    const page = await operations.list(hub, { scanId, continuationToken });
    for (const { id, instanceId } of page.operations)
      step.defer({ task: "undo", operationId: id, instanceId });
    if (page.continuationToken !== undefined)
      step.defer({ task: "list", continuationToken: page.continuationToken });
  }

  /** Gives the undo's operation, or the rewind's while that is still running, since it has to end first. */
  async function undo(operationId: string, step: DriverStep): Promise<Operation | "planned"> {
    const { force, sendersStopped, reason, caller, dryRun, perSecond } = step.parameters;
    const request = { force, sendersStopped, reason };
    const id = derivedId(step.scanId, operationId);
    const started = await operations.find(id);
    if (started) return started;
    const rewind = await operations.get(operationId);
    if (rewind.state === "running") return rewind;
    if (dryRun) {
      refuseIfForceNeeded(await operations.planUndo(operationId, request));
      return "planned";
    }
    await step.pace(perSecond);
    return operations.undo(operationId, request, { id, caller, scanId: step.scanId });
  }

  return {
    name: undoDriverName,

    async followUp(item, step): Promise<void> {
      if (item.task === "list") return list(item.continuationToken, step);
      const { instanceId, operationId: undoes } = item;
      const result = await undo(undoes, step).catch(asSkip);
      const emit = (outcome: BulkOutcome): void => emitOutcome(step, { ...outcome, undoes });
      if (result === "planned") emit({ instanceId, outcome: result });
      else if ("refusal" in result) emit(outcomeOf(instanceId, result));
      else if (result.state !== "running") emit(endedAs(instanceId, result, "undone"));
      else step.again(pollSeconds(result, hubs.named(step.parameters.taskHub).runtime.now()));
    },
  };
}
