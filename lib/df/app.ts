import type {
  ActivityOptions,
  EntityHandler,
  EntityOptions,
  ExceptionPropertiesProvider,
  OrchestrationHandler,
  OrchestrationOptions,
  RegisteredActivity,
  RegisteredOrchestration,
} from "durable-functions";
import { addDurableFunction } from "../app/durable-functions.js";
import { registry, scanDrivers } from "../app/registries.js";
import { callableActivity, callableOrchestration } from "../engine/replay/package-internals.js";
import type { ScanDriver } from "../scan/drivers/driver.js";

export * as client from "./client-functions.js";

export function orchestration(
  functionName: string,
  handlerOrOptions: OrchestrationHandler | OrchestrationOptions,
): RegisteredOrchestration {
  const options = typeof handlerOrOptions === "function" ? { handler: handlerOrOptions } : handlerOrOptions;
  addDurableFunction(registry, "orchestration", functionName, options, process.env);
  return callableOrchestration(functionName);
}

export function activity(functionName: string, options: ActivityOptions): RegisteredActivity {
  addDurableFunction(registry, "activity", functionName, options, process.env);
  return callableActivity(functionName);
}

export function entity<State>(
  functionName: string,
  handlerOrOptions: EntityHandler<State> | EntityOptions<State>,
): void {
  const options = typeof handlerOrOptions === "function" ? { handler: handlerOrOptions } : handlerOrOptions;
  addDurableFunction(registry, "entity", functionName, options, process.env);
}

export function setExceptionPropertiesProvider(provider: ExceptionPropertiesProvider | undefined): void {
  registry.exceptionProperties = provider;
}

/** Makes a driver available to `POST scans`. */
export function scanDriver<Item = unknown, Parameters = unknown>(
  name: string,
  driver: ScanDriver<Item, Parameters>,
): void {
  scanDrivers.add(name, driver);
}
