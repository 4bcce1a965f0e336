export type * from "durable-functions";
export {
  DummyEntityContext,
  DummyOrchestrationContext,
  DurableLock,
  EntityId,
  EntityStateResponse,
  LockingRulesViolationError,
  LockState,
  ManagedIdentityTokenSource,
  OrchestrationRuntimeStatus,
  RetryOptions,
  TaskFailedError,
} from "durable-functions";

export type { ScanDriver, ScanRow, ScanStep } from "../scan/drivers/driver.js";
export * as app from "./app.js";
export { getClient } from "./client.js";
export * as input from "./input.js";
export * as trigger from "./trigger.js";
