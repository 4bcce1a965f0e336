// Random orchestrations that use entities, and the entity that writes down all that it is asked.
import { EntityId } from "durable-functions";
import { Registry } from "../../../lib/engine/registry.js";
import type { Runtime } from "../../../lib/util/runtime.js";
import type { Random } from "../random.js";

/** The input of one operation. Each has its own tag. */
export interface Note {
  readonly tag: string;
  readonly sender: string;
  /** It is sent inside a critical section. */
  readonly locked?: boolean;
  /** The entity signals this one in turn. */
  readonly relay?: string;
  readonly throws?: boolean;
  readonly milliseconds?: number;
  readonly padding?: string;
}

export interface Diary {
  readonly notes: { tag: string; sender: string }[];
  /** By key: the tags that it has relayed there. */
  readonly relayed: Record<string, string[]>;
  padding?: string;
}

type Request = Omit<Note, "sender"> & { readonly key: string };

export type Step =
  | { readonly signals: readonly Request[] }
  | { readonly calls: readonly Request[] }
  | { readonly activity: true }
  | { readonly sleep: number }
  | { readonly continueAsNew: readonly Step[] }
  | { readonly child: readonly Step[] }
  | {
      readonly lock: readonly string[];
      readonly inside: readonly Step[];
      /** With a number, it ends if the lock takes longer than that many milliseconds. */
      readonly leaves: "releasing" | "returning" | "throwing" | number;
    };

export const diaryId = (key: string) => `@diary@${key}`;

export class Programs {
  readonly keys: string[];
  private tags = 0;
  private readonly mix: { large: number; burst: number; slow: number };

  constructor(private readonly random: Random) {
    this.keys = ["a", "b", "c"].slice(0, random.int(1, 3));
    const sometimes = (seeds: number, rate: number) => (random.chance(seeds) ? rate : 0);
    this.mix = { large: sometimes(0.05, 0.2), burst: sometimes(0.03, 0.5), slow: sometimes(0.15, 0.2) };
  }

  request(key = this.random.pick(this.keys), locked?: boolean): Request {
    const { random, mix } = this;
    return {
      key,
      tag: `t${this.tags++}`,
      locked,
      relay: random.chance(0.15) ? random.pick(this.keys) : undefined,
      throws: random.chance(0.1) || undefined,
      milliseconds: random.chance(mix.slow) ? random.pick([200, 3000, 45_000]) : undefined,
      padding: random.chance(mix.large) ? "x".repeat(40_000) : undefined,
    };
  }

  program(depth = 0): Step[] {
    return Array.from({ length: this.random.int(1, 4) }, () => this.step(depth));
  }

  private step(depth: number): Step {
    const { random } = this;
    const some = (most: number) => Array.from({ length: random.int(1, most) }, () => this.request());
    switch (random.pick(["signals", "signals", "calls", "calls", "lock", "lock", "lock", "wait", "nest"])) {
      case "signals": {
        if (!random.chance(this.mix.burst)) return { signals: some(3) };
        const key = random.pick(this.keys);
        return { signals: Array.from({ length: 140 }, () => ({ key, tag: `t${this.tags++}` })) };
      }
      case "calls":
        return { calls: some(3) };
      case "lock":
        return this.section();
      case "nest":
        if (depth > 1) return { activity: true };
        return random.chance(0.6)
          ? { continueAsNew: this.program(depth + 1) }
          : { child: this.program(depth + 1) };
      default:
        return random.chance(0.5) ? { activity: true } : { sleep: random.pick([0, 500, 60_000]) };
    }
  }

  private section(): Step {
    const { random } = this;
    const lock = [...new Set([0, 1, 2].slice(0, random.int(1, 3)).map(() => random.pick(this.keys)))];
    const inside = Array.from({ length: random.int(0, 3) }, (): Step => {
      if (random.chance(0.25)) return { activity: true };
      return {
        calls: lock.filter((_, n) => n === 0 || random.chance(0.7)).map((key) => this.request(key, true)),
      };
    });
    const early = random.pick(["returning", "throwing", 0, 300] as const);
    return { lock, inside, leaves: random.chance(0.7) ? "releasing" : early };
  }
}

const entity = (key: string) => new EntityId("Diary", key);

/** `heard` gets the key, tag and place of each call that succeeds. True if the program ends here. */
function* run(df, steps: readonly Step[], heard: unknown[]) {
  const noteOf = ({ key, ...note }: Request) => [entity(key), "note", { ...note, sender: df.instanceId }];
  const after = (milliseconds: number) => df.createTimer(new Date(+df.currentUtcDateTime + milliseconds));
  for (const step of steps) {
    if ("signals" in step) for (const signal of step.signals) df.signalEntity(...noteOf(signal));
    else if ("activity" in step) yield df.callActivity("work");
    else if ("sleep" in step) yield after(step.sleep);
    else if ("child" in step) {
      try {
        heard.push(...(yield df.callSubOrchestrator("program", step.child)));
      } catch {
        // It may have thrown, or been terminated or purged.
      }
    } else if ("continueAsNew" in step) {
      df.continueAsNew(step.continueAsNew);
      return true;
    } else if ("calls" in step) {
      const tasks = step.calls.map((call) => df.callEntity(...noteOf(call)));
      yield df.Task.any(tasks);
      for (const [n, { key, tag, throws }] of step.calls.entries()) {
        try {
          heard.push([key, tag, yield tasks[n]]);
        } catch (error) {
          if (!throws || (error as Error).message !== `RangeError: ${tag}`) throw error;
        }
      }
    } else {
      const locking = df.lock(step.lock.map(entity));
      if (typeof step.leaves === "number" && (yield df.Task.any([locking, after(step.leaves)])) !== locking)
        return true;
      const lock = yield locking;
      yield* run(df, step.inside, heard);
      if (step.leaves === "returning") return true;
      if (step.leaves === "throwing") throw new Error("on purpose");
      lock.release();
    }
  }
  return false;
}

export function diaryRegistry(runtime: Runtime, onOperation: () => void): Registry {
  const registry = new Registry();
  registry.addActivity("work", () => runtime.sleep(100));
  registry.addOrchestration("program", function* ({ df }) {
    const heard = [];
    yield* run(df, df.getInput(), heard);
    return heard;
  });
  registry.addEntity("Diary", async ({ df }) => {
    onOperation();
    const { tag, sender, relay, throws, milliseconds, padding } = df.getInput() as Note;
    const diary = df.getState(() => ({ notes: [], relayed: {} })) as Diary;
    if (milliseconds) await runtime.sleep(milliseconds);
    diary.notes.push({ tag, sender });
    diary.padding = padding;
    if (relay) {
      (diary.relayed[relay] ??= []).push(`${tag}+`);
      df.signalEntity(entity(relay), "note", { tag: `${tag}+`, sender: diaryId(df.entityKey), padding });
    }
    df.setState(diary);
    if (throws) throw new RangeError(tag);
    df.return(diary.notes.length - 1);
  });
  return registry;
}
