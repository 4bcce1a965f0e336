import type { TestHost } from "./host.js";
import type { HttpApp, Reply } from "./http-app.js";
import { waitFor } from "./wait.js";

type Query = Record<string, string | number | boolean | undefined>;
type Body = Reply["body"];

const endedStatuses = ["Completed", "Failed", "Terminated", "Canceled"];
const endedStates = ["succeeded", "completed", "failed", "cancelled"];

/**
 * A client for scenario tests. `get`, `post` and `delete` give the reply, whatever its status. All other
 * calls give the body, and throw on a status that is not 2xx.
 */
export class Api<Host extends HttpApp = TestHost> {
  /** With a `taskHub`, every call names that hub. */
  constructor(
    readonly host: Host,
    readonly taskHub?: string,
  ) {}

  get(path: string, query?: Query): Promise<Reply> {
    return this.host.get(this.address(path, query));
  }

  post(path: string, json?: unknown, query?: Query, headers?: Record<string, string>): Promise<Reply> {
    return this.host.post(this.address(path, query), json, headers);
  }

  delete(path: string, query?: Query, headers?: Record<string, string>): Promise<Reply> {
    return this.host.delete(this.address(path, query), headers);
  }

  /** Gives the instance id. */
  async start(name: string, input?: unknown, id?: string, query?: Query): Promise<string> {
    const path = `orchestrators/${name}${id === undefined ? "" : `/${encodeURIComponent(id)}`}`;
    return (await ok(this.post(path, input, query))).id;
  }

  /** Starts an instance, and gives its status once it has ended. */
  async run(name: string, input?: unknown, id?: string): Promise<Body> {
    return this.ended(await this.start(name, input, id));
  }

  status(id: string, query?: Query): Promise<Body> {
    return ok(this.get(instance(id), query));
  }

  /** The status, once the instance has ended in any way. */
  ended(id: string): Promise<Body> {
    return this.reaches(id, ...endedStatuses);
  }

  /** The status, once it is one of these. */
  reaches(id: string, ...statuses: string[]): Promise<Body> {
    return waitFor(
      async () => {
        const status = await this.status(id);
        if (!statuses.includes(status.runtimeStatus)) throw new Error(JSON.stringify(status).slice(0, 2000));
        return status;
      },
      { what: `${id} to be ${statuses.join(" or ")}` },
    );
  }

  /** The instances that match, of every page. */
  async list(filter: Query): Promise<Body[]> {
    const found: Body[] = [];
    for (let token: string | undefined; ;) {
      const reply = await this.get("instances", { showInput: false, ...filter, continuationToken: token });
      found.push(...(await ok(reply)));
      token = reply.headers.get("x-ms-continuation-token") ?? undefined;
      if (token === undefined) return found;
    }
  }

  /** `{executionId, version, events}`, with the events of every page. */
  history(id: string): Promise<Body> {
    return this.allPages(instance(id, "history"), "events");
  }

  raise(id: string, name: string, data?: unknown): Promise<Body> {
    return ok(this.post(instance(id, `raiseEvent/${encodeURIComponent(name)}`), data));
  }

  terminate(id: string, query?: Query): Promise<Body> {
    return ok(this.post(instance(id, "terminate"), undefined, query));
  }

  /** The operation once it has ended, or `{plan}` for a dry run. The instance may still be running. */
  rewind(id: string, fields: object = {}): Promise<Body> {
    return this.job(instance(id, "rewind"), { reason: "test", ...fields });
  }

  replay(id: string, fields?: object): Promise<Body> {
    return ok(this.post(instance(id, "replay"), fields));
  }

  diagnose(id: string, query?: Query): Promise<Body> {
    return ok(this.get(instance(id, "diagnosis"), query));
  }

  repair(id: string, fields?: object): Promise<Body> {
    return this.job(instance(id, "repair"), fields);
  }

  /** Posts to a route that answers with an operation or a scan, and gives that once it has ended. */
  async job(path: string, json?: unknown, query?: Query): Promise<Body> {
    const reply = await this.post(path, json, query);
    const body = await ok(reply);
    return reply.status === 202 ? this.finished(body) : body;
  }

  /** Polls an operation or a scan to its end, also across a restart of the host on another port. */
  finished({ statusUri }: { statusUri: string }): Promise<Body> {
    const path = new URL(statusUri).pathname.split("/").slice(-2).join("/");
    return waitFor(
      async () => {
        const job = await ok(this.get(path));
        if (!endedStates.includes(job.state)) throw new Error(JSON.stringify(job).slice(0, 2000));
        return job;
      },
      { what: `${path} to end` },
    );
  }

  /** A scan's results, of every page. */
  async results(scanId: string): Promise<Body[]> {
    return (await this.allPages(`scans/${scanId}/results`, "results")).results;
  }

  private async allPages(path: string, field: string): Promise<Body> {
    const items: unknown[] = [];
    for (let token: string | undefined; ;) {
      const page = await ok(this.get(path, { continuationToken: token }));
      items.push(...page[field]);
      token = page.continuationToken;
      if (token === undefined) return { ...page, [field]: items };
    }
  }

  private address(path: string, query: Query = {}): string {
    const pairs = Object.entries({ taskHub: this.taskHub, ...query }).flatMap(([name, value]) =>
      value === undefined ? [] : `${name}=${encodeURIComponent(value)}`,
    );
    return pairs.length === 0 ? path : `${path}${path.includes("?") ? "&" : "?"}${pairs.join("&")}`;
  }
}

/** The path of an instance, or of one of its actions. */
export function instance(id: string, action?: string): string {
  return `instances/${encodeURIComponent(id)}${action === undefined ? "" : `/${action}`}`;
}

/** The body of a 2xx reply. */
export async function ok(pending: Reply | Promise<Reply>): Promise<Body> {
  const reply = await pending;
  if (reply.status >= 300) throw new Error(`HTTP ${reply.status}: ${reply.text.slice(0, 2000)}`);
  return reply.body;
}
