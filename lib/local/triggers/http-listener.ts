import { createHash, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { messageOf } from "../../util/errors.js";
import { matchRoute, splitPath } from "../../routing/route-templates.js";
import type { Log } from "../../util/runtime.js";
import type { HttpOutput } from "../invocation/functions-core.js";
import { cannotStart, inDetail } from "../log.js";
import type { Invoke } from "../invocation/invoker.js";
import { headersOf, queryOf, sendError, sendReply, urlOf, type HostError } from "./http-messages.js";
import type { Listener } from "./listener.js";
import type { HttpTrigger } from "./read-triggers.js";

export interface HttpApp {
  readonly triggers: readonly HttpTrigger[];
  readonly invoke: Invoke;
  /** Without one, no function needs a key. */
  readonly key: string | undefined;
  readonly maxBodyBytes: number;
}

const notServing: HostError = {
  status: 503,
  code: "host-unavailable",
  message: "The host is starting or stopping.",
  remedy: "Try again shortly.",
  headers: { "retry-after": "1" },
};

const unauthorized: HostError = {
  status: 401,
  code: "unauthorized",
  message: "The function key is missing or wrong.",
  remedy: "Send it in the x-functions-key header or the code query parameter.",
};

const foreignPage: HostError = {
  status: 403,
  code: "foreign-origin",
  message: "Without a key, this host answers only to 127.0.0.1 or localhost, and to no other site's page.",
  remedy: "Use that address, or start the host with --key.",
};

const functionFailed: HostError = {
  status: 500,
  code: "function-failed",
  message: "The function failed.",
  remedy: "See the host's log.",
};

/** Takes its port first, so that a busy one is known before anything else starts. */
export class HttpListener implements Listener {
  private app: HttpApp | undefined;
  private readonly running = new Set<Promise<unknown>>();
  /** Kestrel's keep-alive. With Node's 5 s a busy client reuses connections just as they close. */
  private readonly server = createServer({ keepAliveTimeout: 130_000 }, (request, response) => {
    const closed = new Promise((resolve) => response.once("close", resolve));
    const served = this.answer(request)
      .then((answer) => {
        if (answer && "code" in answer) sendError(response, answer);
        else sendReply(response, answer);
      })
      .catch((error: unknown) => {
        if (request.socket.destroyed) return;
        this.log.error(`Could not answer a request: ${inDetail(error)}`);
        if (response.headersSent) response.destroy();
        else sendError(response, functionFailed);
      });
    const done = Promise.all([served, closed]).finally(() => this.running.delete(done));
    this.running.add(done);
  });

  constructor(private readonly log: Log) {}

  /** Gives the port, which matters when 0 was asked for. */
  async listen(port: number): Promise<number> {
    try {
      await once(this.server.listen(port, "127.0.0.1"), "listening");
    } catch (error) {
      const inUse = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
      const fault = inUse ? "is in use" : `cannot be used: ${messageOf(error)}`;
      throw cannotStart(`Port ${port} ${fault}.`, "Choose another with --port.");
    }
    return (this.server.address() as AddressInfo).port;
  }

  serve(app: HttpApp): void {
    this.app = app;
  }

  async drain(): Promise<void> {
    this.app = undefined;
    this.server.close();
    await Promise.all(this.running);
  }

  private async answer(request: IncomingMessage): Promise<HostError | HttpOutput | undefined> {
    const { app } = this;
    if (!app) return notServing;
    const url = urlOf(request);
    if (app.key === undefined && isForeign(url, request.headers.origin)) return foreignPage;
    const method = request.method ?? "GET";
    const found = findRoute(app.triggers, method, url.pathname);
    if ("status" in found) return found;

    const { trigger, params } = found;
    const headers = headersOf(request);
    const query = queryOf(url);
    const offeredKey = headers["x-functions-key"] ?? query.get("code")?.value;
    if (!trigger.anonymous && !keyMatches(offeredKey, app.key)) return unauthorized;
    if (!trigger.target) return disabled(trigger.name);

    const length = Number(headers["content-length"] ?? 0);
    if (length > app.maxBodyBytes) return tooLarge(app.maxBodyBytes);
    if (headers["transfer-encoding"] !== undefined) {
      this.log.warn("A request came without Content-Length. As on Azure, its function gets no body.");
    }
    const result = await app.invoke(trigger.target, {
      http: {
        method,
        url: url.href,
        headers,
        params,
        query: Object.fromEntries([...query.values()].map(({ name, value }) => [name, value])),
        body: length > 0 ? { bytes: await buffer(request) } : undefined,
      },
    });
    if (!result) return functionFailed;
    return result.returnValue?.http ?? result.outputData.find(({ data }) => data.http)?.data.http;
  }
}

function findRoute(
  triggers: readonly HttpTrigger[],
  method: string,
  pathname: string,
): { trigger: HttpTrigger; params: Record<string, string> } | HostError {
  const path = splitPath(pathname);
  const matches = triggers.flatMap((trigger) => {
    const params = matchRoute(trigger.pattern, path);
    return params ? [{ trigger, params }] : [];
  });
  const found = matches.find(({ trigger: { methods } }) => methods.length === 0 || methods.includes(method));
  if (found) return found;
  if (matches.length === 0) {
    return {
      status: 404,
      code: "no-route",
      message: `Nothing is served at ${pathname}.`,
      remedy: "Check the path.",
    };
  }
  const allow = [...new Set(matches.flatMap(({ trigger }) => trigger.methods))].join(", ");
  const message = `${pathname} does not take ${method}.`;
  return { status: 405, code: "method-not-allowed", message, remedy: `Use ${allow}.`, headers: { allow } };
}

/** Any page open in a browser can post to loopback, and this host may hold a production hub's keys. */
function isForeign(url: URL, origin: string | undefined): boolean {
  return !["127.0.0.1", "localhost"].includes(url.hostname) || (origin ?? url.origin) !== url.origin;
}

function keyMatches(offered: string | undefined, key: string | undefined): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return key === undefined || (offered !== undefined && timingSafeEqual(digest(offered), digest(key)));
}

function disabled(name: string): HostError {
  return {
    status: 404,
    code: "function-disabled",
    message: `The function ${name} is disabled.`,
    remedy: `Remove the setting AzureWebJobs.${name}.Disabled.`,
  };
}

function tooLarge(maxBodyBytes: number): HostError {
  return {
    status: 413,
    code: "body-too-large",
    message: `The request body is over ${maxBodyBytes} bytes.`,
    remedy: "Send less, such as a link to the data.",
  };
}
