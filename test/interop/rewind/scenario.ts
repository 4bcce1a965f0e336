import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import type { RewindPlan } from "../../../lib/api/replies/rewinds.js";
import type { OfficialRuntimeStatus } from "../peer/official.js";
import type { PeerKind } from "../peer/peer.js";
import type { Stage } from "../stage.js";

export interface Outcome {
  /** The root's status once nothing moves any more. "refused" means that the call threw. */
  result: OfficialRuntimeStatus | "non-determinism" | "refused";
  /** Activities that ran after the rewind, sorted, each once. */
  ran?: string[];
}

export interface Scenario {
  /** It fills or empties the queues, and would disturb scenarios that ran beside it. */
  alone?: boolean;
  /** Brings the instance into trouble, and removes the cause. */
  arrange(stage: Stage): Promise<void>;
  respool(stage: Stage): Promise<void>;
  /** What the official rewind does to a twin. docs/official-rewind.md shows these. */
  official?: Outcome | Partial<Record<PeerKind, Outcome>>;
  /** The instance to give to the official rewind, if not the root. */
  target?(stage: Stage): string;
  /** What an operator would do after the official rewind. */
  afterOfficial?(stage: Stage): Promise<void>;
}

/** Through the HTTP API. It checks that the preview was the plan carried out. */
export async function rewind({ api, id }: Stage, fields: object = {}, target = id): Promise<RewindPlan> {
  const preview = await api.rewind(target, { ...fields, dryRun: true });
  const operation = await api.rewind(target, fields);
  expect(operation).toMatchObject({ state: "succeeded" });
  const outline = ({ instances }: RewindPlan) =>
    instances.map(({ instanceId, point, discarded, rerun }) => [instanceId, point, discarded, rerun.length]);
  expect(outline(operation.plan)).toEqual(outline(preview.plan));
  return operation.plan;
}

export function warning(plan: RewindPlan, code: string): string {
  const found = plan.warnings.filter((each) => each.code === code);
  return found.map((each) => each.message).join(" ");
}

/** An instance that has not moved for this long is taken to be at rest. */
const quietMs = 6000;

export async function officialOutcome(stage: Stage, scenario: Scenario): Promise<Outcome> {
  const { peer, id } = stage;
  const snapshot = async () =>
    JSON.stringify([await peer.state(id), (await stage.events()).length, await stage.ran()]);
  try {
    await peer.rewind(scenario.target?.(stage) ?? id, "test");
  } catch {
    return { result: "refused" };
  }
  await scenario.afterOfficial?.(stage);
  let [seen, now] = ["", await snapshot()];
  while (seen !== now) {
    await sleep(quietMs);
    [seen, now] = [now, await snapshot()];
  }
  const { runtimeStatus, output } = (await peer.status(id))!;
  const ran = [...new Set(await stage.ran())].sort();
  return { result: /non-?determin/i.test(String(output)) ? "non-determinism" : runtimeStatus, ran };
}
