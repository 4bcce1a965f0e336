import { once } from "node:events";
import { Agent, createServer, request, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Readable } from "node:stream";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { StorageRequest, type Service } from "./storage-request.js";
import { Rule, type Matcher, type RuleAction, type RuleOptions } from "./storage-rule.js";

export type { Matcher, Rule, RuleOptions, StorageRequest };

/**
 * Stands between a host and Azurite's three services, to count requests and to stage faults.
 *
 *     const crash = proxy.after({ resource: /History$/, writes: true }, () => host.kill(), { skip: 2 });
 *     const outage = proxy.fail({ resource: "RespoolInstances", writes: true }, 503, { times: Infinity });
 *     await crash.reached();
 *
 * The SDKs retry, and each try is a request of its own. Every rule that matches a request acts on it.
 */
export async function startStorageProxy(
  connectionString: string,
  { latencyMs = 0, keepBodies = true } = {},
): Promise<StorageProxy> {
  const proxy = new StorageProxy(connectionString, latencyMs, keepBodies);
  for (const service of ["blob", "queue", "table"] as const) await proxy.listen(service);
  return proxy;
}

export class StorageProxy {
  /** In order of arrival. */
  requests: StorageRequest[] = [];
  private readonly rules = new Set<Rule>();
  private readonly servers: ReturnType<typeof createServer>[] = [];
  private readonly agent = new Agent({ keepAlive: true });

  constructor(
    /** Leads through the proxy. Signatures stay valid, since they cover the path and not the port. */
    public connectionString: string,
    /** Added to every request. */
    public latencyMs: number,
    /** Off, a long benchmark does not pile up what it sent. Rules still see each body. */
    private readonly keepBodies: boolean,
  ) {}

  matching(matcher: Matcher = {}): StorageRequest[] {
    return this.requests.filter(Rule.predicate(matcher));
  }

  count(matcher: Matcher = {}): number {
    return this.matching(matcher).length;
  }

  /** Forgets the requests so far, and removes every rule. */
  reset(): void {
    this.requests = [];
    for (const rule of this.rules) rule.release();
    this.rules.clear();
  }

  /** Keeps a request from storage until the rule is released. It then goes on, even if its sender has died. */
  hold(matcher: Matcher, options?: RuleOptions): Rule {
    return this.add(matcher, { hold: "request" }, options);
  }

  /** Lets a request take effect, and keeps back its response until the rule is released. */
  holdResponse(matcher: Matcher, options?: RuleOptions): Rule {
    return this.add(matcher, { hold: "response" }, options);
  }

  /** Answers with that status, and storage never sees the request. */
  fail(matcher: Matcher, status: number, options?: RuleOptions & { code?: string }): Rule {
    return this.add(
      matcher,
      { fail: { status, code: options?.code ?? errorCodes[status] ?? "Refused" } },
      options,
    );
  }

  /** Lets a request take effect, then cuts the connection. */
  dropResponse(matcher: Matcher, options?: RuleOptions): Rule {
    return this.add(matcher, { dropResponse: true }, options);
  }

  /** Awaits the callback before storage sees the request. If that ends the sender, storage never does. */
  before(matcher: Matcher, before: (request: StorageRequest) => unknown, options?: RuleOptions): Rule {
    return this.add(matcher, { before }, options);
  }

  /** Awaits the callback once storage has answered, and before the sender hears of it. */
  after(matcher: Matcher, after: (request: StorageRequest) => unknown, options?: RuleOptions): Rule {
    return this.add(matcher, { after }, options);
  }

  async stop(): Promise<void> {
    const closed = this.servers.map((server) => once(server.close(), "close"));
    for (const server of this.servers) server.closeAllConnections();
    this.agent.destroy();
    await Promise.all(closed);
  }

  async listen(service: Service): Promise<void> {
    const endpoint = new RegExp(`(${service}Endpoint=http://127\\.0\\.0\\.1:)(\\d+)`, "i");
    const port = Number(endpoint.exec(this.connectionString)?.[2]);
    if (!port) throw new Error(`The connection string has no loopback ${service} endpoint.`);
    const server = createServer(
      { keepAliveTimeout: 3_600_000, maxHeaderSize: 1 << 17 },
      (incoming, response) => {
        // A callback that throws is left unhandled, so that it fails the test run.
        void this.relay(service, port, incoming, response);
      },
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.servers.push(server);
    const ownPort = (server.address() as AddressInfo).port;
    this.connectionString = this.connectionString.replace(endpoint, (_, start) => `${start}${ownPort}`);
  }

  private add(matcher: Matcher, action: RuleAction, options?: RuleOptions): Rule {
    const rule = new Rule(matcher, action, options);
    this.rules.add(rule);
    return rule;
  }

  private async relay(service: Service, port: number, incoming: IncomingMessage, response: ServerResponse) {
    const body = await read(incoming);
    if (!body) return;
    const seen = new StorageRequest(service, incoming, body);
    this.requests.push(seen);
    const rules = [...this.rules].filter((rule) => rule.claims(seen));
    if (!this.keepBodies && rules.length === 0) seen.forgetBody();
    const arrived = performance.now();
    if (this.latencyMs > 0) await sleep(this.latencyMs);
    seen.addedMs = performance.now() - arrived;

    for (const rule of rules) {
      await rule.beforeStorage(seen);
      if (rule.action.fail) return refuse(response, seen, rule.action.fail);
      if (rule.action.before && (await senderIsGone(incoming))) return;
    }
    const forwarded = performance.now();
    const answer = await this.forward(port, incoming, body);
    seen.azuriteMs = performance.now() - forwarded;
    if (answer) seen.noteAnswer(answer.head.statusCode!, answer.body);
    for (const rule of rules) await rule.afterStorage(seen);
    if (!answer || rules.some((rule) => rule.action.dropResponse)) response.destroy();
    else response.writeHead(answer.head.statusCode!, answer.head.rawHeaders).end(answer.body);
  }

  private async forward(port: number, { method, url, headers }: IncomingMessage, body: Buffer) {
    const head = await new Promise<IncomingMessage | undefined>((settle) => {
      request({ host: "127.0.0.1", port, method, path: url, headers, agent: this.agent }, settle)
        .on("error", () => settle(undefined))
        .end(body);
    });
    const answer = head && (await read(head));
    return head && answer && { head, body: answer };
  }
}

const errorCodes: Record<number, string> = {
  403: "AuthorizationFailure",
  412: "UpdateConditionNotSatisfied",
  500: "InternalError",
  503: "ServerBusy",
};

function refuse(
  response: ServerResponse,
  seen: StorageRequest,
  { status, code }: { status: number; code: string },
) {
  const message = "Refused by a rule of the storage proxy.";
  const [type, body] =
    seen.service === "table"
      ? [
          "application/json",
          JSON.stringify({ "odata.error": { code, message: { lang: "en-US", value: message } } }),
        ]
      : ["application/xml", `<Error><Code>${code}</Code><Message>${message}</Message></Error>`];
  seen.status = status;
  response.writeHead(status, { "content-type": type, "x-ms-error-code": code }).end(body);
}

/** A dead process's exit can be heard of a moment before its connections' end. */
async function senderIsGone(incoming: IncomingMessage): Promise<boolean> {
  await sleep(10);
  // On a busy machine the timer is due before the sockets have been polled.
  await setImmediate();
  return !incoming.socket.readable;
}

/** Nothing, if the stream broke off. */
function read(stream: Readable): Promise<Buffer | undefined> {
  return new Promise((settle) => {
    const chunks: Buffer[] = [];
    stream.on("data", (chunk: Buffer) => chunks.push(chunk));
    stream.on("end", () => settle(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)));
    stream.on("error", () => settle(undefined));
  });
}
