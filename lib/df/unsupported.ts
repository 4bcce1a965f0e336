import { invalid, type RespoolError } from "../util/errors.js";

export function unsupported(message: string, remedy: string): RespoolError {
  // These reach a developer as a stack trace, which shows the message alone.
  return invalid("unsupported", `${message} ${remedy}`, remedy);
}

export function noEntities(call: string): RespoolError {
  return unsupported(
    `${call} needs durable entities, which Respool does not run.`,
    "Keep entities in an app on the official runtime, and attach its task hub if you want it repaired.",
  );
}
