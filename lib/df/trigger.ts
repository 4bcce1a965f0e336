import type { ActivityTrigger, EntityTrigger, OrchestrationTrigger } from "durable-functions";
import { durableTrigger } from "../app/durable-triggers.js";

export function activity(): ActivityTrigger {
  return durableTrigger("activity");
}

export function orchestration(): OrchestrationTrigger {
  return durableTrigger("orchestration");
}

export function entity(): EntityTrigger {
  return durableTrigger("entity");
}
