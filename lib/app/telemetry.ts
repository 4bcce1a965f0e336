import type { LogRecordExporter } from "@opentelemetry/sdk-logs";
import type { PushMetricExporter } from "@opentelemetry/sdk-metrics";
import { createRequire } from "node:module";
import { settingIn, type Environment } from "../settings/connection.js";
import { messageOf } from "../util/errors.js";
import { noTelemetry, type Log, type Telemetry } from "../util/runtime.js";

export interface AppTelemetry extends Telemetry {
  /** Sends what is still buffered. */
  flush(): Promise<void>;
}

interface Exporters {
  readonly events: LogRecordExporter;
  readonly metrics: PushMetricExporter;
}

const setting = "APPLICATIONINSIGHTS_CONNECTION_STRING";
const require = createRequire(import.meta.url);

function azureExporters(connectionString: string): Exporters {
  const azure =
    require("@azure/monitor-opentelemetry-exporter") as typeof import("@azure/monitor-opentelemetry-exporter");
  return {
    events: new azure.AzureMonitorLogExporter({ connectionString }),
    metrics: new azure.AzureMonitorMetricExporter({ connectionString }),
  };
}

/** The providers are not made global, since that would replace whatever the user's own app has set up. */
function sendingTo(exporters: Exporters): AppTelemetry {
  const logs = require("@opentelemetry/sdk-logs") as typeof import("@opentelemetry/sdk-logs");
  const metrics = require("@opentelemetry/sdk-metrics") as typeof import("@opentelemetry/sdk-metrics");
  const loggers = new logs.LoggerProvider({
    processors: [new logs.BatchLogRecordProcessor(exporters.events)],
  });
  const meters = new metrics.MeterProvider({
    readers: [new metrics.PeriodicExportingMetricReader({ exporter: exporters.metrics })],
  });
  return {
    // Azure's exporter files a log record with this attribute under customEvents.
    event: (name, properties) =>
      loggers
        .getLogger("respool")
        .emit({ attributes: { ...properties, "microsoft.custom_event.name": name } }),
    metric: (name, value) => meters.getMeter("respool").createHistogram(name).record(value),
    async flush() {
      await Promise.all([loggers.forceFlush(), meters.forceFlush()]);
    },
  };
}

/**
 * The exporters are slow to load and contact Azure once they exist, so they are made for the first event or
 * metric, and never without their setting. A fault in them fails neither the work that they report nor a flush.
 */
export function connectTelemetry(env: Environment, log: Log, exportersFor = azureExporters): AppTelemetry {
  const connectionString = settingIn(env, setting);
  if (connectionString === undefined) return { ...noTelemetry, flush: () => Promise.resolve() };

  let client: AppTelemetry | undefined;
  let broken = false;
  const giveUp = (error: unknown): void => {
    broken = true;
    log.warn(`Telemetry is off after a fault: ${messageOf(error).replaceAll(connectionString, setting)}`);
  };
  const track = (send: (client: Telemetry) => void): void => {
    if (broken) return;
    try {
      send((client ??= sendingTo(exportersFor(connectionString))));
    } catch (error) {
      giveUp(error);
    }
  };
  return {
    event: (name, properties) => track((to) => to.event(name, properties)),
    metric: (name, value) => track((to) => to.metric(name, value)),
    flush: async () => client?.flush().catch(giveUp),
  };
}
