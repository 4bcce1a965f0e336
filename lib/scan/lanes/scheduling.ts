/** Pure decisions about lanes. */
import type { Runtime } from "../../util/runtime.js";
import { addTallies, idle, totalOf } from "../ledger/model.js";
import type { Lane, LedgerChange, LedgerStep, LedgerView } from "../ledger/model.js";
import { scanLimits } from "../types.js";

export const heartbeatMs = 10_000;
/** A lane with no heartbeat for this long, or a message this late, counts as lost. */
export const lostAfterMs = 45_000;
const longestAlarmMs = 3_600_000;
/** The least that a split costs, with its probes. Smaller shares are saved for the ranges that last longest. */
const queriesInSplit = 3;

export interface PlanContext extends Pick<Runtime, "newId" | "random"> {
  readonly now: number;
}

export function planContextOf(runtime: Runtime): PlanContext {
  return { now: runtime.now().getTime(), newId: () => runtime.newId(), random: () => runtime.random() };
}

export function heartbeatExpired(lane: Lane, now: number): boolean {
  return lane.state === "working" && now - lane.at > lostAfterMs;
}

function isFree(lane: Lane): boolean {
  return lane.state === "idle" || lane.state === "alarm";
}

export function backOffMs(waits: number, random: number): number {
  return Math.min(2 ** (waits - 1), 30) * 1000 * (1 + random / 2);
}

export function requeued(step: LedgerStep, dueAt: number): LedgerStep {
  return { ...step, dueAt, returns: step.returns + 1, waits: 0 };
}

/** The lane's step threw or died: it is tried again later, or has failed. The lane is left empty. */
export function planFailedAttempt(
  lane: Lane,
  step: LedgerStep,
  round: number,
  error: string,
  at: PlanContext,
): LedgerChange {
  const attempts = step.attempts + 1;
  const emptied = { ...lane, step: undefined };
  if (attempts < scanLimits.attempts) {
    // Spread out, so that steps which died with another's process do not meet that step again.
    const dueAt = at.now + 2 ** attempts * 500 * (0.25 + at.random());
    return { lanes: [emptied], open: [{ ...requeued(step, dueAt), attempts }] };
  }
  const failure = { stepId: step.id, step: step.label, error: error.slice(0, 1000), attempts };
  return {
    lanes: [{ ...emptied, tally: addTallies([lane.tally, { failed: 1, progressAt: at.now }]) }],
    fail: [{ round, step, failure }],
  };
}

/** Frees lanes whose runners are gone. That costs the step an attempt, unless its runner gave up on storage. */
export function planRecovery(
  view: LedgerView,
  lost: readonly Lane[],
  gaveUpOnStorage: boolean,
  at: PlanContext,
): LedgerChange {
  const changes = lost.map((lane): LedgerChange => {
    if (!lane.step) return { lanes: [lane] };
    if (gaveUpOnStorage) return { lanes: [lane], open: [requeued(lane.step, at.now)] };
    const error = "The process stopped while it ran this step.";
    return planFailedAttempt(lane, lane.step, view.head.round, error, at);
  });
  return {
    lanes: changes.flatMap((change) => change.lanes).map(idle),
    open: changes.flatMap((change) => change.open ?? []),
    fail: changes.flatMap((change) => change.fail ?? []),
  };
}

/** Writes every lane, so that it commits only if no step has moved since the view was read. */
export function planEnd(view: LedgerView, now: number): LedgerChange | undefined {
  if (view.open.length > 0 || view.lanes.some((lane) => lane.step)) return undefined;
  const state = totalOf(view).failed > 0 ? "failed" : "completed";
  return { head: { ...view.head, state, endedAt: now }, lanes: view.lanes.map(idle) };
}

/**
 * Gives due steps to the free lanes, sets an alarm for the next one, and lets go of an unneeded lane. `own` is the
 * lane that the runner holds or was called for. `call` is the id of its message; a runner whose time is up passes
 * none, and the work is handed on by message.
 */
export function planAssignment(
  view: LedgerView,
  own: Lane | undefined,
  call: string | undefined,
  at: PlanContext,
): LedgerChange {
  const lanes: Lane[] = [];
  const start = (lane: Lane, step: LedgerStep): Lane =>
    call === undefined
      ? { ...idle(lane), step, state: "called", call: at.newId(), dueAt: at.now }
      : { ...idle(lane), step, state: "working", call, holder: at.newId() };

  if (own?.step && (own.state !== "working" || call === undefined)) lanes.push(start(own, own.step));
  const others = view.lanes.filter((lane) => lane !== own);
  const free = [
    ...(own && !own.step ? [idle(own)] : []),
    ...others.filter((lane) => lane.state === "idle"),
    ...others.filter((lane) => lane.state === "alarm"),
  ];

  // A random first step makes concurrent runners less likely to conflict.
  const due = view.open.filter((step) => step.dueAt <= at.now);
  const first = Math.floor(at.random() * due.length);
  const take = [...due.slice(first), ...due.slice(0, first)].slice(0, free.length);
  for (const step of take) lanes.push(start(free.shift() as Lane, step));

  const next = view.open.find((step) => step.dueAt > at.now);
  const dueAt = Math.min(next?.dueAt ?? Infinity, at.now + longestAlarmMs);
  if (next && free[0] && !free.some((lane) => lane.state === "alarm" && (lane.dueAt ?? 0) <= dueAt)) {
    lanes.push({ ...idle(free[0]), state: "alarm", call: at.newId(), dueAt });
  }
  if (own && !own.step && !lanes.some((lane) => lane.index === own.index)) lanes.push(idle(own));
  return { lanes, take };
}

export interface SplitBudget {
  /** Lanes that new ranges could have. */
  readonly lanes: number;
  /** Probes and new ranges that may be spent. */
  readonly queries: number;
}

/**
 * One range's share of the free lanes, and of an allowance that grows with the pages read. However badly
 * the keys are guessed, splitting so adds a bounded share to the queries of a serial scan.
 */
export function splitBudget(view: LedgerView): SplitBudget {
  if (view.head.strategy === "serial") return { lanes: 0, queries: 0 };
  const { pages, extra } = totalOf(view);
  const ranges = Math.max(1, view.lanes.filter((lane) => lane.step?.kind === "range").length);
  const allowance = view.lanes.length + 16 + 0.4 * pages - extra;
  const share = Math.floor(allowance / ranges);
  return {
    lanes: Math.ceil(view.lanes.filter(isFree).length / ranges),
    queries: share < queriesInSplit ? 0 : share,
  };
}
