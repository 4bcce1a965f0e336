import type { ResolveHook } from "node:module";

/** Respool and `@azure/functions` are shared as a pair, so that each sees the same copy of the other. */
export function isShared(specifier: string): boolean {
  return /^(respool|@azure\/functions)(\/|$)/.test(specifier);
}

/** A module resolution hook: resolves the shared packages as if this file had imported them. */
export const resolve: ResolveHook = (specifier, context, next) =>
  next(specifier, isShared(specifier) ? { ...context, parentURL: import.meta.url } : context);
