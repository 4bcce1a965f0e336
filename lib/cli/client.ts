import { ApiClient, ApiError } from "../api/client.js";
import type { ApiRequest, ApiResponse, Endpoint, ForeignResponse } from "../api/client.js";
import type { Problem } from "../api/replies/common.js";
import { matchRoute, parseRoute, splitPath } from "../routing/route-templates.js";
import { messageOf } from "../util/errors.js";
import type { Runtime } from "../util/runtime.js";
import { badUsage } from "./errors.js";

const tries = 5;
const transientStatuses = [408, 429, 502, 503, 504];
const transientSocketErrors = ["ECONNRESET", "EPIPE", "EAI_AGAIN", "UND_ERR_SOCKET"];
/** Azure ends a request after 230 s. */
const timeoutMs = 240_000;

const routeRemedy =
  "The app's start-up log names its function. Call that directly, or give it another route.";

/** The `paths` of an OpenAPI description. */
type Paths = Readonly<Record<string, object>>;

class UnreachableError extends ApiError {
  constructor(
    base: string,
    readonly reason: string,
  ) {
    const remedy = 'Run "respool start", or give the address of a running app in --url or RESPOOL_URL.';
    super({ code: "unreachable", message: `Cannot reach ${base}: ${reason}.`, remedy });
  }
}

/** Gives undefined unless the error is transient. */
function retryAfterSeconds(error: unknown): number | undefined {
  if (error instanceof UnreachableError)
    return transientSocketErrors.includes(error.reason) ? 0.5 : undefined;
  if (!(error instanceof ApiError) || !transientStatuses.includes(error.status ?? 0)) return undefined;
  return error.response && (Number(error.response.headers.get("retry-after")) || 1);
}

/** The API client with what an unattended script needs: retries, a timeout, and a check of each change's route. */
export class CliClient extends ApiClient {
  private paths: Promise<Paths | undefined> | undefined;

  constructor(
    endpoint: Endpoint,
    private readonly runtime: Runtime,
  ) {
    super(endpoint);
    // `fetch` would quote a header that it cannot send.
    if (/[^\x20-\x7e]/.test(endpoint.key ?? "")) {
      throw badUsage("The key holds a character that no function key has.", "Copy it again.");
    }
  }

  forHub(hub: string | undefined): CliClient {
    return new CliClient({ ...this.endpoint, hub }, this.runtime);
  }

  /** Every try of a change has the same idempotency key, so it takes effect once. */
  override async send<T>(method: string, path: string, request: ApiRequest = {}): Promise<ApiResponse<T>> {
    if (method !== "GET") await this.checkServed(method, path);
    const idempotencyKey = method === "GET" ? undefined : this.runtime.newId();
    for (let tried = 1; ; tried++) {
      try {
        return await super.send<T>(method, path, { ...request, idempotencyKey });
      } catch (error) {
        const seconds = retryAfterSeconds(error);
        if (seconds === undefined || tried === tries) throw error;
        await this.runtime.sleep(1000 * Math.min(seconds * tried, 30));
      }
    }
  }

  protected override async transfer(url: URL, init: RequestInit): Promise<[Response, string]> {
    try {
      // A redirect would take the key along to wherever it leads.
      return await super.transfer(url, {
        ...init,
        redirect: "manual",
        signal: AbortSignal.timeout(timeoutMs),
      });
    } catch (error) {
      const cause = (error as { cause?: unknown }).cause ?? error;
      throw new UnreachableError(this.endpoint.base, (cause as { code?: string }).code ?? messageOf(cause));
    }
  }

  protected explain({ method, url, status, looksSuccessful }: ForeignResponse): Problem {
    if (status === 401) {
      const remedy = "Give a key that opens this function, in RESPOOL_KEY or --key.";
      return { code: "unauthorized", message: "The function key is missing or wrong.", remedy };
    }
    if (looksSuccessful) {
      const message = `${method} ${url.pathname} was answered ${status}, and not by Respool: the app may have a function of its own there.`;
      return { code: "not-respool", message, remedy: routeRemedy };
    }
    return {
      code: "not-respool",
      message: `${this.endpoint.base} answered ${status}, and not as Respool does.`,
      remedy:
        status >= 500
          ? "The app may be stopped, or failing to start: see its log."
          : "Check the address, that Respool is deployed there, and that no sign-in page stands before it.",
    };
  }

  /** An app's own function can take a route of Respool's. It knows no dry run or hub, so it must get no change. */
  private async checkServed(method: string, path: string): Promise<void> {
    const paths = await (this.paths ??= this.readPaths());
    const matches = ([template, methods]: [string, object]): boolean =>
      method.toLowerCase() in methods &&
      matchRoute(parseRoute(template.slice(1)), splitPath(`/${path}`)) !== undefined;
    if (!paths || Object.entries(paths).some(matches)) return;
    const message = `Respool leaves ${method} ${path} to a function of the app's own. Nothing was sent.`;
    throw new ApiError({ code: "route-left-out", message, remedy: routeRemedy });
  }

  /** Gives undefined if the key does not open the description, or the app has taken that route too. */
  private async readPaths(): Promise<Paths | undefined> {
    try {
      return (await this.get<{ paths: Paths }>("openapi.json", { taskHub: undefined })).paths;
    } catch (error) {
      if (error instanceof ApiError && error.isRefusal) return undefined;
      throw error;
    }
  }
}
