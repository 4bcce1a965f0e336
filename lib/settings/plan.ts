// What Respool must know of the app's hosting plan.
import { settingIn, type Environment } from "./connection.js";
import { hostOptions } from "./host-options.js";

/** Flex Consumption gives each queue function hosts of its own. */
export function functionsRunApart(env: Environment): boolean {
  return settingIn(env, "WEBSITE_SKU")?.toLowerCase() === "flexconsumption";
}

/** Where functions run apart, no ping reaches another's queue, so every step would wait for a poll. */
export function pollingWarnings(env: Environment): string[] {
  if (!functionsRunApart(env) || hostOptions({}, env, "").has("extensions.queues.maxpollinginterval"))
    return [];
  return [
    "On Flex Consumption, set AzureFunctionsJobHost__extensions__queues__maxPollingInterval to 00:00:01. " +
      "Otherwise each step on a quiet hub may wait for as long as maxPollingInterval in host.json.",
  ];
}
