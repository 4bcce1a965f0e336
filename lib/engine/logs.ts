import { format } from "node:util";
import type { LogHandler } from "@azure/functions";
import type { Log } from "../util/runtime.js";

/** For a context that outlives an invocation, as an orchestrator's does. */
export function logHandlerFor(log: Log): LogHandler {
  return (level, ...args) => {
    if (level === "trace" || level === "debug" || level === "none") return;
    log[level === "warning" ? "warn" : level === "information" ? "info" : "error"](format(...args));
  };
}
