import type { Environment } from "./connection.js";

export interface HostOption {
  /** Where it was set, for a message. */
  readonly source: string;
  readonly text: string;
}

/**
 * The values of a host.json, by their dotted paths in lower case. As in the Functions host, an
 * `AzureFunctionsJobHost__` setting wins over the file.
 */
export function hostOptions(json: unknown, env: Environment, path: string): Map<string, HostOption> {
  return new Map([...optionsIn(json, [], path), ...overridesIn(env)]);
}

function optionsIn(value: unknown, names: readonly string[], path: string): [string, HostOption][] {
  if (value === null || value === undefined) return [];
  if (typeof value === "object") {
    return Object.entries(value).flatMap(([name, inner]) =>
      optionsIn(inner, [...names, ...name.split(":")], path),
    );
  }
  const name = names.join(".");
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return [[name.toLowerCase(), { source: `${name} in ${path}`, text }]];
}

function overridesIn(env: Environment): [string, HostOption][] {
  return Object.entries(env).flatMap(([source, text]): [string, HostOption][] => {
    const [root, ...names] = source.toLowerCase().split(/__|:/);
    return root === "azurefunctionsjobhost" && text !== undefined
      ? [[names.join("."), { source, text }]]
      : [];
  });
}
