// Programs whose outcome does not depend on timing, for running on both runtimes.
import { Random } from "../../simulation/random.js";
import type { Json, Step } from "../peer/program.js";

const day = 86_400_000;
const inputs: readonly Json[] = [null, 0, -1.5, true, "", "é 注文", "7", [1, [2]], { a: { b: null } }];

/** Each kind of step, each kind of failure, and what the code is told of it. */
export const fixedPrograms: Record<string, Step> = {
  values: inputs.flatMap((input): Step[] => [
    { call: "A", input },
    { child: "Child", input, steps: { value: "$input" } },
  ]),
  "an activity's error": caught({ call: "Z", input: { fail: "<no stock>" } }),
  "an error after retries": caught({ call: "Z", input: { fail: "<no stock>" }, retry: { attempts: 2 } }),
  "a child's own error": caught({ child: "Child", steps: { fail: "<no such order>" } }),
  "an error through a child": caught({ child: "Child", steps: { call: "Z", input: { fail: "<no stock>" } } }),
  "a retried child's error": caught({
    child: "Child",
    retry: { attempts: 2 },
    steps: { fail: "<no such order>" },
  }),
  "an error in a fan-out": caught({ all: [{ call: "A" }, { call: "Z", input: { fail: "<no stock>" } }] }),
  "an error that wins a race": caught({
    race: [{ call: "Z", input: { fail: "<no stock>" } }, { timer: day }],
  }),
  "a long timer that loses": [{ race: [{ call: "A" }, { timer: 30 * day }] }, { call: "B" }],
  "a new generation": {
    child: "Child",
    steps: {
      if: { generationBelow: 2 },
      then: [{ call: "A" }, { continueAsNew: "$last" }],
      else: { value: "$input" },
    },
  },
};

function caught(step: Step): Step {
  return { try: step, catch: { value: "$fault" } };
}

/** Under one `try` every failure has the same words, since either of two may come first. */
function randomTask(random: Random, depth: number, fail: string): Step {
  const retry = random.chance(0.3) ? { attempts: random.int(1, 2) } : undefined;
  switch (random.int(0, depth > 0 ? 5 : 3)) {
    case 0:
      return { timer: 1 };
    case 1:
      return { call: "Z", input: { fail }, retry };
    case 4:
      return {
        child: "Child",
        steps: randomStep(random, depth - 1, fail),
        input: random.pick(inputs),
        retry,
      };
    case 5:
      return { all: Array.from({ length: random.int(1, 3) }, () => randomTask(random, depth - 1, fail)) };
    default:
      return { call: random.pick(["A", "B", "C"]), input: random.pick(inputs), retry };
  }
}

function randomStep(random: Random, depth: number, fail: string): Step {
  switch (random.int(0, depth > 0 ? 4 : 1)) {
    case 0:
      return randomTask(random, depth, fail);
    case 1:
      return [randomTask(random, depth, fail), { status: "$last" }];
    case 2:
      return { race: [randomTask(random, 0, fail), { timer: random.pick([day, 30 * day]) }] };
    case 3: {
      const attempt = randomStep(random, depth - 1, `<fault ${random.int(3, 99)}>`);
      return { try: attempt, catch: [{ value: "$fault" }, randomTask(random, 0, fail)] };
    }
    default:
      return [randomStep(random, depth - 1, fail), randomStep(random, depth - 1, fail)];
  }
}

/** It catches every error, so it always completes. */
export function randomProgram(seed: number): Step {
  const random = new Random(seed);
  return [caught(randomStep(random, 2, "<fault 1>")), caught(randomTask(random, 2, "<fault 2>"))];
}
