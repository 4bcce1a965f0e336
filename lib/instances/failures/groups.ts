import type { FailureGroup } from "../../api/replies/triage.js";

const mostExamples = 5;
const mostGroups = 10_000;

function joined(a: FailureGroup, b: FailureGroup): FailureGroup {
  return {
    ...a,
    count: a.count + b.count,
    firstTime: a.firstTime < b.firstTime ? a.firstTime : b.firstTime,
    lastTime: a.lastTime > b.lastTime ? a.lastTime : b.lastTime,
    examples: [...a.examples, ...b.examples].sort().slice(0, mostExamples),
  };
}

function largestFirst(a: FailureGroup, b: FailureGroup): number {
  return b.count - a.count || ((a.signature ?? "") < (b.signature ?? "") ? -1 : 1);
}

/** Adds up failures by signature. Past `most` groups, the smallest are counted together, so memory stays bounded. */
export class FailureGroups {
  private readonly groups = new Map<string | undefined, FailureGroup>();
  private others: FailureGroup | undefined;

  constructor(private readonly most = mostGroups) {}

  add(group: FailureGroup): void {
    const earlier = this.groups.get(group.signature);
    this.groups.set(group.signature, earlier ? joined(earlier, group) : group);
    if (this.groups.size >= 2 * this.most) this.foldSmallest();
  }

  /** Largest first. */
  all(): FailureGroup[] {
    this.foldSmallest();
    return [...[...this.groups.values()].sort(largestFirst), ...(this.others ? [this.others] : [])];
  }

  private foldSmallest(): void {
    for (const group of [...this.groups.values()].sort(largestFirst).slice(this.most)) {
      const rare = { ...group, signature: undefined, name: "", task: undefined, message: "Other causes" };
      this.others = this.others ? joined(this.others, rare) : rare;
      this.groups.delete(group.signature);
    }
  }
}
