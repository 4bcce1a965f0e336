import type { ActivityTrigger, EntityTrigger, OrchestrationTrigger } from "durable-functions";
import { noEntities, unsupported } from "./unsupported.js";

function noTrigger(kind: string): Error {
  return unsupported(
    `df.trigger.${kind}() is a binding that only the official Durable extension serves.`,
    `Register the function with df.app.${kind}().`,
  );
}

export function activity(): ActivityTrigger {
  throw noTrigger("activity");
}

export function orchestration(): OrchestrationTrigger {
  throw noTrigger("orchestration");
}

export function entity(): EntityTrigger {
  throw noEntities("df.trigger.entity()");
}
