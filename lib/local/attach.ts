import { parseList } from "../util/input.js";
import { hubName, ownConnection } from "../settings/setting-lists.js";
import { MissingResourceError } from "../storage/errors.js";
import type { Storage } from "../storage/ports.js";
import { cannotStart } from "./log.js";
import { hasConnection } from "./config/app-settings.js";

export const attachedConnection = "RESPOOL_CONNECTION";

/**
 * Sets the app up as a repair tool that does nothing by itself. It may be started in the production app's
 * folder or shell, so it must not use that app's storage as its own, nor run its timed repairs.
 */
export function attachHubs(list: string, writable: boolean, env: NodeJS.ProcessEnv): string[] {
  const hubs = parseList("--attach", list).map((name) => hubName("--attach", name));
  if (hubs.length === 0) throw cannotStart("--attach names no hub.", "Give the task hub's name.");
  if (!hasConnection(attachedConnection, env)) {
    throw cannotStart(
      `--attach needs the setting ${attachedConnection}.`,
      "Set it to the connection string of the hub's storage account.",
    );
  }
  const replaced = new RegExp(`^${ownConnection}(__|$)`, "i");
  for (const name of Object.keys(env)) if (replaced.test(name)) Reflect.deleteProperty(env, name);
  env.RESPOOL_ATTACHED_HUBS = hubs.map((hub) => `${hub}=${attachedConnection}`).join(",");
  env.RESPOOL_WRITABLE_HUBS = writable ? hubs.join(",") : "";
  env.RESPOOL_SWEEP_SCHEDULE = "off";
  // The hub to repair may itself be called Respool.
  env.RESPOOL_HUB = "RespoolLocal";
  return hubs;
}

export async function checkHubExists(storage: Storage, hub: string): Promise<void> {
  try {
    await storage.table(`${hub}Instances`).query({ select: [], top: 1 });
  } catch (error) {
    if (!(error instanceof MissingResourceError)) throw error;
    throw cannotStart(
      `The account in ${attachedConnection} has no hub ${hub}: there is no table ${hub}Instances.`,
      "Spell the hub as its History and Instances tables do.",
    );
  }
}
