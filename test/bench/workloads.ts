import type { TaskHub } from "../../lib/hub/hub.js";
import { readEntity } from "../../lib/instances/entities/read.js";
import { forAll } from "../../lib/util/concurrency.js";
import type { WorkloadName } from "../interop/peer/program.js";
import type { Contender } from "./contenders.js";
import { figure } from "./report.js";

/** In both methods, `ids` are those of all its instances. */
export interface Workload {
  name: WorkloadName;
  title: string;
  /** Activity calls, signals or transfers. */
  steps: number;
  instances: number;
  /** Of each instance. */
  output: number;
  start(contender: Contender, id: string, ids: readonly string[]): Promise<unknown>;
  /** Throws if what it has left in entities is wrong. */
  check?(hub: TaskHub, ids: readonly string[]): Promise<void>;
}

export const chain = (size: number, instances = 1): Workload => ({
  name: "Chain",
  title: instances > 1 ? `${figure(instances)} orchestrations of ${size} steps` : `Chain of ${figure(size)}`,
  steps: size * instances,
  instances,
  output: size,
  start: (contender, id) => contender.start("Chain", size, id),
});

export const fanOut = (size: number): Workload => ({
  name: "FanOut",
  title: `Fan-out of ${figure(size)}`,
  steps: size,
  instances: 1,
  output: (size * (size + 1)) / 2,
  start: (contender, id) => contender.start("FanOut", size, id),
});

async function checkCounter(hub: TaskHub, key: string, expected: number): Promise<void> {
  const { state = "0", lockedBy, queue } = (await readEntity(hub, `@counter@${key}`))?.state ?? {};
  if (state === String(expected) && lockedBy === undefined && !queue) return;
  throw new Error(`${key} has ${JSON.stringify({ state, lockedBy, queue })}, and not just ${expected}.`);
}

/** A client sends them, 32 at a time. Then an orchestration waits until the entity has counted them. */
export const signals = (count: number): Workload => ({
  name: "Total",
  title: `${figure(count)} signals to one entity`,
  steps: count,
  instances: 1,
  output: count,
  async start(contender, id) {
    await forAll(Array(count), () => contender.addOne(id));
    await contender.start("Total", { key: id, least: count }, id);
  },
  check: (hub, [id]) => checkCounter(hub, id!, count),
});

/** Each locks two of five accounts. Every pair comes up, but not equally often, so the balances differ. */
export function transfers(count: number): Workload {
  const accounts = [0, 1, 2, 3, 4];
  const pairs = Array.from({ length: count }, (_, n) => [n % 5, (n + 1 + ((n % 23) % 4)) % 5]);
  const keyOf = (ids: readonly string[], account: number) => `${ids[0]}-${account}`;
  return {
    name: "Transfer",
    title: `${figure(count)} locked transfers`,
    steps: count,
    instances: count,
    output: 1,
    start(contender, id, ids) {
      const keys = pairs[ids.indexOf(id)]!.map((account) => keyOf(ids, account));
      return contender.start("Transfer", keys, id);
    },
    async check(hub, ids) {
      const times = (account: number, side: number) => pairs.filter((pair) => pair[side] === account).length;
      await forAll(accounts, (each) => checkCounter(hub, keyOf(ids, each), times(each, 1) - times(each, 0)));
    },
  };
}
