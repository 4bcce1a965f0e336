import type { Endpoint } from "../../api/client.js";
import { unwrapped } from "../../util/input.js";
import { badUsage } from "../errors.js";

export const localAddress = "http://127.0.0.1:7071/api";

export function isLoopback(url: URL): boolean {
  return ["127.0.0.1", "localhost", "[::1]"].includes(url.hostname);
}

/** Errors never quote the text, which may hold a key or be a connection string. */
export function parseAddress(typed: string): Endpoint {
  const text = unwrapped(typed);
  if (/(AccountKey|SharedAccessSignature|UseDevelopmentStorage)=/i.test(text)) {
    throw badUsage(
      "The address is a storage connection string, and this command talks to a running app.",
      'Put it in RESPOOL_CONNECTION, and run "respool start --attach HUB" first.',
    );
  }
  const hasScheme = text.includes("://");
  const url = URL.parse(hasScheme ? text : `https://${text}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw badUsage(
      "The address is not a plain http or https one.",
      "Write it as https://APP.azurewebsites.net/api.",
    );
  }
  const origin = !hasScheme && isLoopback(url) ? `http://${url.host}` : url.origin;
  const path = url.pathname.replace(/\/(health|console|openapi\.json)?\/*$/i, "");
  const prefix = path || (text.endsWith("/.") ? "" : "/api");
  // The address that the portal copies has `?code=`. No key has a space, so a `+` stays a `+`.
  return { base: origin + prefix, key: url.searchParams.get("code")?.replaceAll(" ", "+") };
}
