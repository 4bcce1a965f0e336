import { existsSync, readFileSync } from "node:fs";
import { parse } from "jsonc-parser";

interface HostJson {
  readonly extensions?: { readonly http?: { readonly routePrefix?: string } };
}

let prefixInFile: string | undefined;

/** The Functions host runs the app from the folder of its host.json, and lets a setting override that. */
function routePrefix(env: NodeJS.ProcessEnv): string {
  if (prefixInFile === undefined) {
    const json = existsSync("host.json") ? (parse(readFileSync("host.json", "utf8")) as HostJson) : undefined;
    prefixInFile = json?.extensions?.http?.routePrefix ?? "api";
  }
  return env.AzureFunctionsJobHost__extensions__http__routePrefix ?? prefixInFile;
}

/** Where the app is reached when no request says so. Azure and local hosts set `WEBSITE_HOSTNAME`. */
export function ownOrigin(env: NodeJS.ProcessEnv): string {
  const host = (env.WEBSITE_HOSTNAME ?? "localhost:7071").replace(/^0\.0\.0\.0\b/, "localhost");
  return `${/^(localhost|127\.0\.0\.1)(:|$)/.test(host) ? "http" : "https"}://${host}`;
}

/** What comes before each of Respool's routes, such as `https://host/api`. */
export function apiBase(origin: string, env: NodeJS.ProcessEnv): string {
  return `${origin}/${routePrefix(env)}`.replace(/\/$/, "");
}
