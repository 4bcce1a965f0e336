import { Command } from "commander";
import { parseInteger } from "../../lib/util/input.js";
import { World } from "./world.js";

/** What `./NAME/index.ts` exports. It throws on a violation; the counts that it returns are added up. */
interface Simulation {
  simulate(seed: number): Promise<Readonly<Record<string, number>> | void>;
}

const whole = (flag: string, least: number) => (text: string) => parseInteger(flag, text, least, 2 ** 31 - 1);

const command = new Command("npm run simulate --")
  .argument("<name>", "a folder of test/simulation")
  .option("--seeds <count>", "how many seeds to run", whole("--seeds", 1), 1000)
  .option("--from <seed>", "the first seed", whole("--from", 0), 1)
  .option("--keep-going", "list every failing seed, and not only the first")
  .option("--trace", "print everything that happens")
  .parse();
const name = command.args[0]!;
const options = command.opts<{ seeds: number; from: number; keepGoing?: true; trace?: true }>();
World.tracing = options.trace ?? false;
// Simulated faults are errors, and collecting their stacks is slow.
if (options.seeds > 1) Error.stackTraceLimit = 0;
const { simulate } = (await import(`./${name}/index.ts`)) as Simulation;

const totals: Record<string, number> = {};
let seed = options.from;
let failures = 0;

function report(error: unknown): void {
  failures++;
  process.exitCode = 1;
  if (options.keepGoing)
    return console.error(`Seed ${seed} fails: ${String(error).split("\n")[0]!.slice(0, 200)}`);
  console.error(error);
  console.error(
    `\nSeed ${seed} fails. To see it again:\n  npm run simulate -- ${name} --seeds 1 --from ${seed} --trace`,
  );
  process.exit();
}

// On Azure this would end the process.
process.on("unhandledRejection", report);
const cpuBefore = process.cpuUsage();
for (; seed < options.from + options.seeds; seed++) {
  try {
    for (const [what, count] of Object.entries((await simulate(seed)) ?? {}))
      totals[what] = (totals[what] ?? 0) + count;
  } catch (error) {
    report(error);
  }
  const done = seed - options.from + 1;
  if (done % 5000 === 0 && done < options.seeds) console.log(`${done} seeds, ${failures} failing`);
}

const { user, system } = process.cpuUsage(cpuBefore);
for (const what of Object.keys(totals).sort()) console.log(`${String(totals[what]).padStart(12)}  ${what}`);
const each = ((user + system) / 1000 / options.seeds).toFixed(1);
console.log(
  `${name}: ${options.seeds} seeds from ${options.from}, ${failures} failing, ${each} ms of CPU each.`,
);
