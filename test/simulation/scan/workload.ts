/** A random table and a random driver, whose right outcome is known beforehand. */
import type { ScanStep } from "../../../lib/scan/drivers/driver.js";
import type { Scans } from "../../../lib/scan/scans.js";
import type { KeyBounds } from "../../../lib/scan/ranges/key-range.js";
import type { ScanTuning } from "../../../lib/scan/types.js";
import type { RowKeys } from "../../../lib/storage/ports.js";
import { awkwardCharacters, keyShapes } from "../../scan/ranges/key-shapes.js";
import type { Random } from "../random.js";
import { type Parts, withPageSize } from "./rig.js";

/** A row or a follow-up. Handling it emits its name and defers its children. */
interface Task {
  readonly children: string[];
  readonly delaySeconds: number;
  readonly takesMs: number;
  /** Makes its item and its result too large for a row. */
  readonly padding: string;
  readonly broken: boolean;
  /** How often a system driver runs it again. */
  readonly rounds: number;
}

interface Item {
  readonly name: string;
  readonly padding: string;
  readonly round: number;
}

export const nameOf = ({ partitionKey, rowKey }: RowKeys) => `${partitionKey}/${rowKey}`;

function randomRows(random: Random): RowKeys[] {
  const alphabet = Array.from({ length: random.int(2, 8) }, () => random.pick(awkwardCharacters));
  const key = () => Array.from({ length: random.int(0, 3) }, () => random.pick(alphabet)).join("");
  const awkward = [
    () => ({ partitionKey: key(), rowKey: key() }),
    () => ({ partitionKey: "", rowKey: key() }),
  ];
  const shapes = [1, 2].map(() => random.pick(random.chance(0.5) ? awkward : Object.values(keyShapes)));
  const rows = Array.from({ length: random.int(0, random.pick([3, 40, 40, 150])) }, (_, n) =>
    random.pick(shapes)(n),
  );
  return [...new Map(rows.map((row) => [nameOf(row), row])).values()];
}

function randomBounds(random: Random, rows: RowKeys[]): KeyBounds {
  const some = (length: number) =>
    rows.length > 0 && random.chance(0.15)
      ? [...random.pick(rows).partitionKey].slice(0, length).join("")
      : undefined;
  const [a, b] = [some(99), some(99)];
  const [lowerBound, upperBound] = a! > b! ? [b, a] : [a, b];
  return { prefix: some(random.int(0, 2)), lowerBound, upperBound };
}

export class Workload {
  readonly kind: "copy" | "user" | "system";
  readonly rows: RowKeys[];
  readonly wanted: RowKeys[];
  readonly pageSize: number;
  readonly cap: number;
  readonly tasks = new Map<string, Task>();
  readonly handled = new Set<string>();
  readonly granted = new Set<string>();
  readonly endings: string[] = [];
  fixed = false;
  private readonly request: KeyBounds & ScanTuning;

  constructor(private readonly random: Random) {
    this.kind = random.pick(["copy", "user", "user", "system", "system"]);
    this.rows = randomRows(random);
    this.pageSize = random.pick([1, 2, 3, 5, 12]);
    this.cap = random.int(0, 5);
    const {
      prefix = "",
      lowerBound = "",
      upperBound,
    } = (this.request = {
      ...randomBounds(random, this.rows),
      strategy: random.chance(0.15) ? "serial" : "parallel",
      maxParallelism: random.pick([1, 2, 3, 4, 4, 8, 8, 48]),
      maxRequestsPerSecond: random.chance(0.15) ? random.pick([2, 50]) : undefined,
    });
    this.wanted = this.rows.filter(
      ({ partitionKey: key }) => key.startsWith(prefix) && key >= lowerBound && !(key >= upperBound!),
    );
    const deferring = random.pick([0, 2, 8]) / (this.wanted.length + 8);
    if (this.kind !== "copy") for (const row of this.wanted) this.plan(nameOf(row), deferring);
  }

  start(scans: Scans, id: string) {
    const { kind, request } = this;
    if (kind === "system") {
      return scans.startSystem(
        { ...request, driver: kind, tables: [{ ...request, source: "Source" }] },
        { id },
      );
    }
    const parameters = kind === "copy" ? { destination: "Copy" } : undefined;
    return scans.start({ ...request, table: "Source", driver: kind, parameters }, { id });
  }

  readonly install = ({ runtime, storage, drivers, scans }: Parts): void => {
    const handle = async (name: string, step: ScanStep<Item>) => {
      const task = this.tasks.get(name)!;
      step.emit([name, task.padding]);
      for (const child of task.children) {
        const { padding, delaySeconds } = this.tasks.get(child)!;
        step.defer({ name: child, padding, round: 0 }, { delaySeconds });
      }
      if (task.takesMs > 0) await runtime.sleep(task.takesMs);
      if (task.broken && !this.fixed) throw new Error(`${name} is broken`);
      this.handled.add(name);
    };
    drivers.add<Item, unknown>("user", {
      async segment(rows, step) {
        for (const row of rows) await handle(nameOf(row), step);
      },
      followUp: ({ name }, step) => handle(name, step),
    });
    scans.register<Item, unknown>({
      name: "system",
      open: (source) => ({ table: withPageSize(storage.table(source), this.pageSize) }),
      async segment(rows, step) {
        for (const [n, row] of rows.entries()) {
          if (n > 0 && step.overdue) return n;
          await handle(nameOf(row), step);
          step.count("handled");
        }
        return rows.length;
      },
      followUp: async (item, step) => {
        if (item.round < this.tasks.get(item.name)!.rounds)
          return step.again(2, { ...item, round: item.round + 1 });
        if (this.cap > 0 && (await step.claim(item.name, this.cap))) this.granted.add(item.name);
        await handle(item.name, step);
        step.count("handled");
      },
      ended: ({ state }) => void this.endings.push(state),
    });
  };

  private plan(name: string, deferring: number): void {
    const { random } = this;
    const many = this.tasks.size < 100 && random.chance(0.02);
    const count = random.chance(deferring) ? (many ? 70 : random.int(1, 3)) : 0;
    const children = Array.from({ length: count }, (_, n) => `${name}#${n}`);
    this.tasks.set(name, {
      children,
      delaySeconds: random.chance(0.1) ? random.pick([1, 30, 200]) : 0,
      takesMs: random.chance(0.05) ? random.pick([100, 3000, 25_000]) : 0,
      padding: random.chance(0.03) ? "x".repeat(5000) : "",
      broken: random.chance(0.01),
      rounds: random.chance(0.2) ? 2 : 0,
    });
    for (const child of children) this.plan(child, many ? 0 : 0.2);
  }
}
