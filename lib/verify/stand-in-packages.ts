import type { ResolveHook } from "node:module";
import { isShared } from "../local/invocation/shared-packages.js";

/** A module resolution hook: gives an app this copy of Respool, also where it asks for `durable-functions`. */
export const resolve: ResolveHook = (specifier, context, next) => {
  const wanted = ["durable-functions", "respool/functions"].includes(specifier) ? "respool" : specifier;
  return next(wanted, isShared(wanted) ? { ...context, parentURL: import.meta.url } : context);
};
