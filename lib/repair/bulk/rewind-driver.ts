import { LRUCache } from "lru-cache";
import type { Operation } from "../../api/replies/operations.js";
import type { BulkOutcome } from "../../api/replies/rewinds.js";
import type { RewindFields, RewindRequest } from "../../api/rewind-options.js";
import { forAll } from "../../util/concurrency.js";
import { derivedId } from "../../util/runtime.js";
import { selects, type InstanceFilter } from "../../instances/list/filter.js";
import type { TaskHub } from "../../hub/hub.js";
import type { SystemDriver, SystemStep } from "../../scan/drivers/driver.js";
import type { Operations } from "../operations/operations.js";
import type { FamilyRewindRequest } from "../rewind/plan-rewind.js";
import { suppliesOutcome } from "../rewind/supplied-outcome.js";
import { MeteredHub, type HubLookup } from "../sweep/metered-hub.js";
import { instancesSource } from "../sweep/candidates.js";
import { chooseMember, topOfFamily, type ChosenMember } from "./family-root.js";
import { pollSeconds } from "./polling.js";
import { asSkip, outcomeOf, planDigest, skip, versionsIn } from "./outcomes.js";
import type { FamilyResult, PlannedFamily, PlannedOutcome } from "./outcomes.js";

export const rewindDriverName = "rewind";

export interface BulkParameters {
  readonly taskHub: string;
  readonly caller?: string;
  readonly dryRun: boolean;
  readonly perSecond: number;
}

export interface RewindParameters extends BulkParameters {
  /** With `fromScan`, it is that of the dry run, and no longer chooses the families. */
  readonly filter: InstanceFilter;
  readonly fields: RewindFields;
  readonly reason: string;
  readonly maxInstances?: number;
}

export interface RewindItem {
  readonly instanceId: string;
  /** From the dry run that `fromScan` names. The name is stored in follow-up items. */
  readonly ticket?: PlannedFamily;
  /** Once it has started. */
  readonly operationId?: string;
}

type DriverStep = SystemStep<RewindItem, RewindParameters>;

export interface BulkServices {
  readonly hubs: HubLookup;
  readonly operations: Operations;
}

/** A filter by name or time alone must not reopen what completed, or revive what someone terminated. */
function failedOnly({ filter, fields }: RewindParameters): boolean {
  return (fields.to ?? "failure") === "failure" && !filter.runtimeStatus && !filter.instanceIds;
}

function requestOf({ fields: { to, ...fields }, reason }: RewindParameters): RewindRequest {
  return { ...fields, reason, to: typeof to === "object" && "time" in to ? { time: new Date(to.time) } : to };
}

export function emitOutcome(step: Pick<SystemStep, "count" | "emit">, outcome: BulkOutcome): void {
  step.count(outcome.outcome);
  step.emit(outcome);
}

export function rewindDriver({ hubs, operations }: BulkServices): SystemDriver<RewindItem, RewindParameters> {
  // This cache only saves each member from reading its whole family. The operation's id prevents a second rewind.
  const decided = new LRUCache<string, Promise<FamilyResult | undefined>>({ max: 256, ttl: 60_000 });

  function oncePerFamily(
    step: DriverStep,
    root: string,
    decide: () => Promise<FamilyResult | undefined>,
  ): Promise<FamilyResult | undefined> {
    const key = derivedId(step.scanId, root);
    const known = decided.get(key);
    if (known) return known;
    const result = decide().catch(asSkip);
    decided.set(key, result);
    result.catch(() => decided.delete(key));
    return result;
  }

  async function startedFor(
    { parameters, scanId }: DriverStep,
    root: string,
  ): Promise<Operation | undefined> {
    return parameters.dryRun ? undefined : operations.find(derivedId(scanId, root));
  }

  async function rewind(
    hub: TaskHub,
    step: DriverStep,
    root: string,
    member: ChosenMember,
    digest?: string,
  ): Promise<FamilyResult> {
    const { taskHub, dryRun, maxInstances, perSecond, caller } = step.parameters;
    let request: FamilyRewindRequest = {
      ...requestOf(step.parameters),
      expectedVersion: member.version,
      // Left out where it decides nothing, so that a request that an earlier release began is still the same one.
      ...(suppliesOutcome(step.parameters.fields) && {
        matches: (state) => selects(hub, step.parameters.filter, state),
      }),
    };
    // A family that would be refused must not use up the cap.
    if (dryRun || maxInstances !== undefined || digest !== undefined) {
      const plan = await operations.planRewind(hub, member.instanceId, request);
      if (digest !== undefined && digest !== planDigest(plan)) {
        return skip("version-mismatch", "It, or a member of its family, has changed since the dry run.");
      }
      if (maxInstances !== undefined && !(await step.claim(root, maxInstances))) {
        return skip("over-limit", `The scan has reached its maxInstances of ${maxInstances}.`);
      }
      if (dryRun) return { plan, family: { root, lead: member.instanceId, digest: planDigest(plan) } };
      if (digest !== undefined) request = { ...request, expectedVersions: versionsIn(plan) };
    }
    await step.pace(perSecond);
    const origin = { id: derivedId(step.scanId, root), caller, scanId: step.scanId };
    return { operation: await operations.rewind(hubs.named(taskHub), member.instanceId, request, origin) };
  }

  async function decide({ instanceId, ticket }: RewindItem, step: DriverStep): Promise<FamilyResult> {
    const { taskHub, filter } = step.parameters;
    const hub = new MeteredHub(hubs.named(taskHub), step);
    const root = ticket?.root ?? (await topOfFamily(hub, instanceId));
    const earlier = await startedFor(step, root);
    if (earlier) return { operation: earlier };

    const wanted = failedOnly(step.parameters) ? { ...filter, runtimeStatus: ["Failed" as const] } : filter;
    const rewindFrom = async (top: string): Promise<FamilyResult | undefined> => {
      const member = ticket ? { instanceId: ticket.lead } : await chooseMember(hub, top, wanted);
      return member && rewind(hub, step, root, member, ticket?.digest);
    };
    const result =
      (await oncePerFamily(step, root, () => rewindFrom(root))) ??
      // The search from the top reaches neither all of a large family nor a child that a rewind discarded.
      (root === instanceId ? undefined : await rewindFrom(instanceId).catch(asSkip)) ??
      skip("no-match", "No instance with this id matches the filter now.");
    // Another member's step may have started the family's rewind while this one was reading.
    const concurrent = "refusal" in result ? await startedFor(step, root) : undefined;
    return concurrent ? { operation: concurrent } : result;
  }

  return {
    name: rewindDriverName,

    open: (_, { taskHub, filter }) => instancesSource(hubs.named(taskHub), filter),

    async segment(rows, step): Promise<void> {
      const hub = new MeteredHub(hubs.named(step.parameters.taskHub), step);
      await forAll(rows, async (stored) => {
        const row = hub.instances.decode(stored);
        const { instanceId, runtimeStatus } = row;
        if (!(await selects(hub, step.parameters.filter, row))) return;
        if (runtimeStatus === "Failed" || !failedOnly(step.parameters)) {
          step.defer({ instanceId });
          return;
        }
        const message = `It is ${runtimeStatus}. To rewind such instances, give filter.runtimeStatus or another point.`;
        emitOutcome(step, outcomeOf(instanceId, skip("not-failed", message)));
      });
    },

    earlierResults(results, step): void {
      for (const result of results as (BulkOutcome | PlannedOutcome)[]) {
        if ("family" in result) step.defer({ instanceId: result.instanceId, ticket: result.family });
      }
    },

    async followUp(item, step): Promise<void> {
      const operation = item.operationId === undefined ? undefined : await operations.find(item.operationId);
      const result: FamilyResult = operation ? { operation } : await decide(item, step).catch(asSkip);
      if ("operation" in result && result.operation.state === "running") {
        const now = hubs.named(step.parameters.taskHub).runtime.now();
        step.again(pollSeconds(result.operation, now), { ...item, operationId: result.operation.id });
        return;
      }
      emitOutcome(step, outcomeOf(item.instanceId, result));
    },
  };
}
