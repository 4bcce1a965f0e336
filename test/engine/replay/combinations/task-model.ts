// What tasks mean, said plainly and slowly. It knows nothing of the engine or of `durable-functions`.
import { perform, type Instruction } from "./task-programs.js";

interface Ending {
  readonly at: number;
  readonly failed: boolean;
  readonly value: unknown;
}

interface Node {
  readonly kind: "call" | "wait" | "all" | "any";
  readonly parts: readonly Node[];
  readonly name?: string;
  ending?: Ending;
  started?: boolean;
  cancelled?: boolean;
}

/** The node, and whatever can be reached from it through nodes that `enters` accepts. */
function under(node: Node, enters = (each: Node) => !each.ending): Node[] {
  return [...new Set([node, ...(enters(node) ? node.parts.flatMap((part) => under(part, enters)) : [])])];
}

function endingOf({ kind, parts }: Node, at: number): Ending | undefined {
  const ended = parts.filter((part) => part.ending && part.ending.at <= at);
  ended.sort((a, b) => a.ending!.at - b.ending!.at);
  if (kind === "any") return ended[0] && { at, failed: false, value: ended[0] };
  const failure = ended.find((part) => part.ending!.failed);
  if (failure) return { ...failure.ending!, at };
  if (ended.length === parts.length) return { at, failed: false, value: parts.map((p) => p.ending!.value) };
}

function canSucceed(node: Node): boolean {
  if (node.ending) return true;
  return !node.cancelled && node.parts[node.kind === "any" ? "some" : "every"](canSucceed);
}

export class Model {
  readonly seen: unknown[] = [];
  readonly tasks: Node[] = [];
  done = false;
  /** By time. An event is here until a wait takes it. */
  readonly events = new Map<number, { name: string; value: unknown }>();
  private now = 0;
  private readonly code: Generator;
  private awaited: Node[] = [];

  constructor(program: readonly Instruction[]) {
    const call = () => this.node("call");
    const df = {
      currentUtcDateTime: new Date(0),
      ...{ callActivity: call, callActivityWithRetry: call, callSubOrchestrator: call },
      ...{ callHttp: call, createTimer: call },
      waitForExternalEvent: (name) => this.node("wait", [], name),
      Task: { all: (parts) => this.node("all", parts), any: (parts) => this.node("any", parts) },
    };
    this.code = perform(df, program, this.seen, this.tasks);
    this.resume({ failed: false, value: undefined });
  }

  get awaitedEvents(): string[] {
    return this.done ? [] : under(this.awaited[0]!).flatMap((node) => (!node.ending && node.name) || []);
  }

  raise(name: string, value: unknown): void {
    this.events.set(++this.now, { name, value });
    this.goOn();
  }

  finish(task: number, failed: boolean, value: unknown): void {
    const node = this.tasks[task]!;
    if (!node.cancelled) node.ending = { at: ++this.now, failed, value };
    this.goOn();
  }

  private node(kind: Node["kind"], parts: Node[] = [], name?: string): Node {
    // Reading a wait that was started takes its event, unless the code has only just awaited it.
    const read = () => this.catchUp(under(node), (wait) => wait.started && !this.awaited.includes(wait));
    const node = {
      ...{ kind, parts, name },
      ending: kind === "all" && parts.length === 0 ? { at: 0, failed: false, value: [] } : undefined,
      cancel: () => Object.assign(node, { cancelled: true }),
      get isCompleted() {
        return read()?.failed === false;
      },
      get isFaulted() {
        return read()?.failed === true;
      },
      get result() {
        return read()?.value;
      },
    };
    return node;
  }

  /** Lives through all time so far, until the first of the nodes has ended. */
  private catchUp(nodes: Node[], mayTake: (wait: Node) => unknown = () => true): Ending | undefined {
    const root = nodes[0]!;
    for (let at = 0; at <= this.now && !root.ending; at++) {
      const event = this.events.get(at);
      const waits = nodes.filter((node) => event && node.name === event.name && !node.ending);
      const wait = waits.find((node) => mayTake(node) && under(root).includes(node));
      if (wait) {
        wait.ending = { at, failed: false, value: event!.value };
        this.events.delete(at);
      }
      for (const node of this.tasks)
        if (nodes.includes(node) && node.parts.length > 0) node.ending ??= endingOf(node, at);
    }
    return root.ending;
  }

  private goOn(): void {
    const ending = !this.done && this.catchUp(this.awaited);
    if (ending) this.resume(ending);
  }

  private resume({ failed, value }: Omit<Ending, "at">): void {
    const { done, value: node } = failed ? this.code.throw(value) : this.code.next(value);
    this.done = done === true;
    if (done) return;
    for (const each of under(node, () => true)) each.started = true;
    this.awaited = under(node);
    const ending = this.catchUp(this.awaited);
    if (ending) return this.resume(ending);
    const error = new Error("The orchestrator waits for a timer that it has cancelled.");
    if (!canSucceed(node)) this.resume({ failed: true, value: error });
  }
}
