import { respoolHeader } from "../../lib/api/conventions.js";
import { parseAddress } from "../../lib/cli/input/address.js";
import { settingIn, type Environment } from "../../lib/settings/connection.js";
import { unwrapped } from "../../lib/util/input.js";
import { HttpApp, type Reply } from "../support/http-app.js";

/** Azure ends a request after 230 s. */
const timeoutMs = 240_000;

/** The app that RESPOOL_URL and RESPOOL_KEY name, read as the command line reads them. */
export class DeployedApp extends HttpApp {
  readonly url: string;
  /** A private field, which no failed assertion can print. */
  readonly #key: string;

  constructor(env: Environment) {
    super();
    const typed = settingIn(env, "RESPOOL_URL");
    if (typed === undefined)
      throw new Error("Set RESPOOL_URL to the app's address, and RESPOOL_KEY to its key.");
    const address = parseAddress(typed);
    this.url = address.base;
    this.#key = unwrapped(address.key ?? settingIn(env, "RESPOOL_KEY") ?? "");
    if (this.#key === "") throw new Error("Set RESPOOL_KEY to a host key of the app.");
    // `fetch` would quote a header that it cannot send.
    if (/[^\x20-\x7e]/.test(this.#key))
      throw new Error("The key holds a character that no key has. Copy it again.");
  }

  protected get key(): string {
    return this.#key;
  }

  /** Throws one sentence or two that say why the scenarios cannot run against this app. */
  async check(): Promise<void> {
    const health = await this.getWithKey("health");
    if (!health.headers.has(respoolHeader)) {
      throw new Error(
        `${this.url} answered ${health.status}, and not as Respool does. Check RESPOOL_URL, and that the app is running.`,
      );
    }
    if (health.status !== 200) throw new Error(`The app is not healthy. ${health.body.error.message}`);
    if (!(await this.getWithKey("scenarios")).body?.hasScenarios) {
      throw new Error(
        `${this.url} does not have the scenario orchestrators. Make a zip with "npm run package:scenarios". Deploy it only to a test app, because it replaces the app's code.`,
      );
    }
  }

  /** Only the status, since a reply may repeat the query. */
  async statusWithKeyInQuery(path: string): Promise<number> {
    const address = `${path}?code=${encodeURIComponent(this.#key)}`;
    return (await this.get(address, { "x-functions-key": undefined })).status;
  }

  protected override async send(address: string, init: RequestInit): Promise<Response> {
    // A link or a redirect would take the key along to wherever it leads.
    if (!address.startsWith(`${this.url}/`)) {
      throw new Error(`The app gave a link to ${new URL(address).origin}, which is not ${this.url}.`);
    }
    const options = { ...init, redirect: "manual", signal: AbortSignal.timeout(timeoutMs) } as const;
    const response = await fetch(address, options).catch((error) => error);
    if (!(response instanceof Response)) {
      const cause = response.cause ?? response;
      throw new Error(
        `Cannot reach ${this.url}: ${cause.message || cause.code}. Check RESPOOL_URL, and that the app is running.`,
      );
    }
    if (response.status < 400 || response.headers.has(respoolHeader)) return response;
    // A gateway's error page may quote the request.
    return new Response((await response.text()).replaceAll(this.#key, "***"), response);
  }

  private async getWithKey(path: string): Promise<Reply> {
    const reply = await this.get(path);
    if (reply.status === 401)
      throw new Error(`${this.url} refused the key. Set RESPOOL_KEY to a host key of the app.`);
    return reply;
  }
}
