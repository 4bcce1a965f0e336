import type { FunctionOptions } from "@azure/functions";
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
import { registry, scanDrivers } from "../app/registries.js";
import { callableActivity, callableOrchestration } from "../engine/replay/package-internals.js";
import type { ScanDriver } from "../scan/drivers/driver.js";
import { unsupported } from "./unsupported.js";

export * as client from "./client-functions.js";

/** The engine calls these handlers itself, so the host would never fill or write a binding of theirs. */
function checkOptions(name: string, options: Partial<FunctionOptions> | undefined): void {
  if (typeof options?.handler !== "function") {
    throw new TypeError(`"${name}" has no handler. Register it with { handler: yourFunction }.`);
  }
  const { extraInputs = [], extraOutputs = [] } = options;
  const inputs = extraInputs.filter(({ type }) => type !== "durableClient");
  const binding = [...inputs, ...extraOutputs, options.return].at(0);
  if (!binding) return;
  throw unsupported(
    `"${name}" has a ${binding.type} binding, and Respool serves none to orchestrators and activities.`,
    "Use that service's SDK in an activity instead.",
  );
}

export function orchestration(
  functionName: string,
  handlerOrOptions: OrchestrationHandler | OrchestrationOptions,
): RegisteredOrchestration {
  const options = typeof handlerOrOptions === "function" ? { handler: handlerOrOptions } : handlerOrOptions;
  checkOptions(functionName, options);
  registry.addOrchestration(functionName, options.handler);
  return callableOrchestration(functionName);
}

export function activity(functionName: string, options: ActivityOptions): RegisteredActivity {
  checkOptions(functionName, options);
  registry.addActivity(functionName, options.handler);
  return callableActivity(functionName);
}

export function entity<State>(
  functionName: string,
  handlerOrOptions: EntityHandler<State> | EntityOptions<State>,
): void {
  const options = typeof handlerOrOptions === "function" ? { handler: handlerOrOptions } : handlerOrOptions;
  checkOptions(functionName, options);
  registry.addEntity(functionName, options.handler as EntityHandler<unknown>);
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
