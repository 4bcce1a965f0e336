import type { TelemetryClient } from "applicationinsights";
import { createRequire } from "node:module";
import { settingIn, type Environment } from "../settings/connection.js";
import { messageOf } from "../util/errors.js";
import { noTelemetry, type Log, type Telemetry } from "../util/runtime.js";

type Client = Pick<TelemetryClient, "trackEvent" | "trackMetric" | "flush">;

/** What is used of `applicationinsights`. */
export interface InsightsPackage {
  readonly TelemetryClient: new (...options: ConstructorParameters<typeof TelemetryClient>) => Client;
}

export interface AppTelemetry extends Telemetry {
  /** Sends what is still buffered. Never rejects. */
  flush(): Promise<void>;
}

const setting = "APPLICATIONINSIGHTS_CONNECTION_STRING";

const loadPackage = (): InsightsPackage =>
  createRequire(import.meta.url)("applicationinsights") as InsightsPackage;

/**
 * The package takes most of a second to load and contacts Azure once it is used, so it loads with the first
 * event or metric, and never without its setting. A fault in it must not fail the work that it reports.
 */
export function connectTelemetry(env: Environment, log: Log, load = loadPackage): AppTelemetry {
  const connectionString = settingIn(env, setting);
  if (connectionString === undefined) return { ...noTelemetry, flush: () => Promise.resolve() };

  let client: Client | undefined;
  let broken = false;
  const giveUp = (error: unknown): void => {
    broken = true;
    log.warn(`Telemetry is off after a fault: ${messageOf(error).replaceAll(connectionString, setting)}`);
  };
  const track = (send: (client: Client) => void): void => {
    if (broken) return;
    try {
      // The global providers would collect every request's address, with the keys and ids in it, and
      // would replace whatever the user's own app has set up.
      send((client ??= new (load().TelemetryClient)(connectionString, { useGlobalProviders: false })));
    } catch (error) {
      giveUp(error);
    }
  };
  return {
    event: (name, properties) => track((to) => to.trackEvent({ name, properties })),
    metric: (name, value) => track((to) => to.trackMetric({ name, value })),
    flush: async () => client?.flush().catch(giveUp),
  };
}
