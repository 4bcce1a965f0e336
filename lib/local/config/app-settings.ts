import { existsSync } from "node:fs";
import { z } from "zod";
import { isSettingName, type Environment } from "../../settings/connection.js";
import { cannotStart } from "../log.js";
import { readJsonFile } from "../../settings/json-file.js";

const localSettings = z.object({
  IsEncrypted: z.literal(false, "must be false, since only Core Tools can decrypt").optional(),
  Values: z
    .record(z.string(), z.union([z.string(), z.number(), z.boolean()], "must be text").transform(String))
    .default({}),
});

/** The `Values` of a local.settings.json, which need not exist. */
export function readLocalSettings(path: string): Record<string, string> {
  if (!existsSync(path)) return {};
  const parsed = localSettings.safeParse(readJsonFile(path));
  if (parsed.success) return parsed.data.Values;
  const faults = parsed.error.issues.map((issue) => `${issue.path.join(".")} ${issue.message}`.trim());
  throw cannotStart(`${path}: ${faults.join("; ")}.`, "See local.settings.sample.json.");
}

/** A connection is one setting, or, when it is identity-based, a group of them. */
export function hasConnection(name: string, settings: Environment): boolean {
  return Object.entries(settings).some(
    ([key, value]) => (key === name || key.startsWith(`${name}__`)) && Boolean(value?.trim()),
  );
}

/** The setting that a binding's `connection` means. A name is first tried with the host's prefix. */
export function connectionSetting(connection: string, settings: Environment): string {
  const named = connection || "Storage";
  const found = [`AzureWebJobs${named}`, named].find((name) => hasConnection(name, settings));
  if (found !== undefined) return found;
  // What is no setting's name may be a connection string.
  throw new Error(
    isSettingName(named)
      ? `its connection setting ${named} is not set`
      : "its connection is not a setting's name",
  );
}

/** Replaces each `%NAME%`. */
export function expandSettings(text: string, settings: Environment): string {
  return text.replace(/%([^%]+)%/g, (_, name: string) => {
    const value = settings[name];
    if (value === undefined) throw new Error(`it needs the setting ${name}, which is not set`);
    return value;
  });
}

export function isDisabled(functionName: string, settings: Environment): boolean {
  const value =
    settings[`AzureWebJobs.${functionName}.Disabled`] ?? settings[`AzureWebJobs_${functionName}_Disabled`];
  return /^(true|1)$/i.test(value ?? "");
}
