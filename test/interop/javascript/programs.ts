// Programs whose outcome does not depend on timing, for running on both runtimes.
import { Random } from "../../simulation/random.js";
import type { Json, Step } from "../peer/program.js";

const day = 86_400_000;
const inputs: readonly Json[] = [null, 0, -1.5, true, "", "é 注文", "7", [1, [2]], { a: { b: null } }, "$last"];

/** Each kind of step, each kind of failure, and what the code is told of it. */
export const fixedPrograms: Record<string, Step> = {
  values: inputs.flatMap((input): Step[] => [{ call: "A", input }, { child: "Child", input, steps: { value: "$input" } }]),
  "an activity's error": caught({ call: "Z", input: { fail: "no stock" } }),
  "an error after retries": caught({ call: "Z", input: { fail: "no stock" }, retry: { attempts: 2 } }),
  "a child's own error": caught({ child: "Child", steps: { fail: "no such order" } }),
  "an error through a child": caught({ child: "Child", steps: { call: "Z", input: { fail: "no stock" } } }),
  "a retried child's error": caught({ child: "Child", retry: { attempts: 2 }, steps: { fail: "no such order" } }),
  "two errors in a fan-out": caught({ all: ["one", "two"].map((fail) => ({ call: "Z", input: { fail } })) }),
  "an error that wins a race": caught({ race: [{ call: "Z", input: { fail: "no stock" } }, { timer: day }] }),
  "an uncaught error": [{ status: "paying" }, { call: "Z", input: { fail: "no stock" } }],
  "a long timer that loses": [{ race: [{ call: "A" }, { timer: 30 * day }] }, { call: "B" }],
  "a new generation": { if: { generationBelow: 2 }, then: [{ call: "A" }, { continueAsNew: "$last" }], else: { value: "$input" } },
};

function caught(step: Step): Step {
  return { try: step, catch: { value: "$error" } };
}

function randomTask(random: Random, depth: number): Step {
  const retry = random.chance(0.3) ? { attempts: random.int(1, 2) } : undefined;
  switch (random.int(0, depth > 0 ? 5 : 3)) {
    case 0:
      return { timer: 1 };
    case 1:
      return { call: "Z", input: { fail: `fault ${random.int(1, 99)}` }, retry };
    case 4:
      return { child: "Child", steps: randomStep(random, depth - 1), input: random.pick(inputs), retry };
    case 5:
      return { all: Array.from({ length: random.int(1, 3) }, () => randomTask(random, depth - 1)) };
    default:
      return { call: random.pick(["A", "B", "C"]), input: random.pick(inputs), retry };
  }
}

function randomStep(random: Random, depth: number): Step {
  switch (random.int(0, depth > 0 ? 4 : 1)) {
    case 0:
      return randomTask(random, depth);
    case 1:
      return [randomTask(random, depth), { status: "$last" }];
    case 2:
      return { race: [randomTask(random, 0), { timer: random.pick([day, 30 * day]) }] };
    case 3:
      return { try: randomStep(random, depth - 1), catch: [{ value: "$error" }, randomTask(random, 0)] };
    default:
      return [randomStep(random, depth - 1), randomStep(random, depth - 1)];
  }
}

/** It catches every error, so it always completes. */
export function randomProgram(seed: number): Step {
  const random = new Random(seed);
  return [caught(randomStep(random, 2)), caught(randomTask(random, 2))];
}
