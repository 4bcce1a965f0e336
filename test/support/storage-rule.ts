import { inspect } from "node:util";
import type { StorageRequest } from "./storage-request.js";
import { waitFor } from "./wait.js";

type TextField = "service" | "method" | "path" | "resource" | "body" | "message";
type OtherField = "writes" | "poll" | "emptyPoll" | "conflict" | "status";

/** Every field given must hold. A string must be equal; use a pattern for a part. */
export type Matcher =
  | (Partial<Record<TextField, string | RegExp>> & Partial<Pick<StorageRequest, OtherField>>)
  | ((request: StorageRequest) => boolean);

export interface RuleOptions {
  /** Matching requests to let by first. Default 0. */
  skip?: number;
  /** Matching requests to act on. Default 1; `Infinity` lasts until the rule is released. */
  times?: number;
}

export interface RuleAction {
  hold?: "request" | "response";
  fail?: { status: number; code: string };
  dropResponse?: boolean;
  before?: (request: StorageRequest) => unknown;
  after?: (request: StorageRequest) => unknown;
}

export class Rule {
  /** The requests on which the rule has had its effect: they are being held, or its callback has ended. */
  readonly hits: StorageRequest[] = [];
  private readonly matches: (request: StorageRequest) => boolean;
  private toSkip: number;
  private left: number;
  private letGo!: () => void;
  private readonly released = new Promise<void>((resolve) => (this.letGo = resolve));

  constructor(
    private readonly matcher: Matcher,
    readonly action: RuleAction,
    { skip = 0, times = 1 }: RuleOptions = {},
  ) {
    this.matches = Rule.predicate(matcher);
    this.toSkip = skip;
    this.left = times;
  }

  static predicate(matcher: Matcher): (request: StorageRequest) => boolean {
    if (typeof matcher === "function") return matcher;
    const wanted = Object.entries(matcher) as [TextField | OtherField, unknown][];
    return (request) =>
      wanted.every(([field, value]) =>
        value instanceof RegExp ? value.test(String(request[field])) : request[field] === value,
      );
  }

  /** Waits for that many hits, and gives the last of them. */
  reached(count = 1): Promise<StorageRequest> {
    const what = `hit ${count} of the storage rule ${inspect(this.matcher)}`;
    return waitFor(() => this.hits[count - 1], { what, intervalMs: 10 });
  }

  /** Lets go of what the rule holds, and ends it. */
  release(): void {
    this.left = 0;
    this.letGo();
  }

  claims(request: StorageRequest): boolean {
    if (this.left === 0 || !this.matches(request) || this.toSkip-- > 0) return false;
    this.left--;
    return true;
  }

  async beforeStorage(request: StorageRequest): Promise<void> {
    const { before, fail, hold } = this.action;
    await before?.(request);
    if (before || fail || hold === "request") this.hits.push(request);
    if (hold === "request") await this.released;
  }

  async afterStorage(request: StorageRequest): Promise<void> {
    const { after, dropResponse, hold } = this.action;
    await after?.(request);
    if (after || dropResponse || hold === "response") this.hits.push(request);
    if (hold === "response") await this.released;
  }
}
