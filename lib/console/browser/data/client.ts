import {
  ApiClient,
  ApiError,
  type ApiRequest,
  type ApiResponse,
  type ForeignResponse,
} from "../../../api/client.js";
import type { Problem } from "../../../api/replies/common.js";
import { key } from "./key.js";

const base = location.origin + location.pathname.replace(/\/console\/?$/i, "");
/** A read that hangs must not pass for one that is up to date. Azure ends any request after 230 s. */
const timeoutMs = { read: 90_000, change: 240_000 };

export class ConsoleClient extends ApiClient {
  /** With an `idempotencyKey`, each different change that this client sends takes effect once. */
  constructor(
    hub: string | undefined,
    private readonly idempotencyKey?: string,
  ) {
    super({ base, hub, key: key.get() });
  }

  /** For one of several changes that are confirmed together. */
  part(name: number): ConsoleClient {
    return new ConsoleClient(this.endpoint.hub, this.idempotencyKey && `${this.idempotencyKey}-${name}`);
  }

  override send<T>(method: string, path: string, request: ApiRequest = {}): Promise<ApiResponse<T>> {
    return super.send(method, path, {
      ...request,
      idempotencyKey: method === "GET" ? undefined : this.idempotencyKey,
    });
  }

  protected override async transfer(url: URL, init: RequestInit): Promise<[Response, string]> {
    const reads = init.method === "GET";
    try {
      const signal = AbortSignal.timeout(reads ? timeoutMs.read : timeoutMs.change);
      return await super.transfer(url, { ...init, signal, redirect: "error", cache: "no-store" });
    } catch {
      const remedy = reads
        ? "It may be restarting, or your sign-in may have expired. The console keeps trying."
        : "The request may have arrived. Sending it again from this dialog is safe.";
      throw new ApiError({ code: "unreachable", message: "The app did not answer.", remedy });
    }
  }

  protected explain({ status }: ForeignResponse): Problem {
    if (status === 401)
      return {
        code: "no-key",
        message: "The app refused the key for this call.",
        remedy: "Enter a key that grants it.",
      };
    if (status < 300) {
      const message = "A function of the app's own answered, and not Respool.";
      return {
        code: "not-respool",
        message,
        remedy: "The app's start-up log names it. Give it another route.",
      };
    }
    return { code: "http", message: `The app answered with status ${status}.`, remedy: "Try again shortly." };
  }
}

export const isRefusal = (error: unknown): error is ApiError => error instanceof ApiError && error.isRefusal;
export const codeOf = (error: unknown): string | undefined =>
  error instanceof ApiError ? error.code : undefined;
export const isMissing = (error: unknown): boolean => error instanceof ApiError && error.status === 404;

/** `crypto.randomUUID` exists only on pages that come over HTTPS. */
export const newId = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");
