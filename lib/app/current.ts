import { setTimeout } from "node:timers/promises";
import { functionsRunApart } from "../settings/plan.js";
import { isTransient, messageOf } from "../util/errors.js";
import { systemRuntime } from "../util/runtime.js";
import { App } from "./app.js";
import { QueuePings } from "./pings.js";
import { connectTelemetry, type AppTelemetry } from "./telemetry.js";

/** Flex Consumption gives an app 30 s to start, and loading the code counts too. */
const startMilliseconds = 10_000;

export const pings = new QueuePings(
  // A ping that is still to come keeps no process alive.
  { now: () => new Date(), sleep: (milliseconds) => setTimeout(milliseconds, undefined, { ref: false }) },
  functionsRunApart(process.env),
);

let telemetry: AppTelemetry | undefined;
let app: App | undefined;

/** This process's app, made from its environment on first use. */
export function builtApp(): App {
  telemetry ??= connectTelemetry(process.env, console);
  return (app ??= new App(process.env, systemRuntime(telemetry), pings));
}

/** The same, with its storage prepared. */
export async function currentApp(): Promise<App> {
  await builtApp().prepare();
  return builtApp();
}

/** A wrong setting, or a hub that is not ours to run, stops the start. An outage does not: each invocation prepares. */
export async function startApp(): Promise<void> {
  const { settings, runtime } = builtApp();
  for (const warning of settings.warnings) runtime.log.warn(warning);
  try {
    await Promise.race([currentApp(), setTimeout(startMilliseconds, undefined, { ref: false })]);
  } catch (error) {
    if (!isTransient(error)) throw error;
    runtime.log.warn(`Respool starts without its storage: ${messageOf(error)}`);
  }
}

export async function stopApp(): Promise<void> {
  await telemetry?.flush();
}
