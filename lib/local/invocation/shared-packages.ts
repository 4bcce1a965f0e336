import type { ResolveHook } from "node:module";

/** Respool and its peer go together: each must be the one copy that the other uses. */
export function isShared(specifier: string): boolean {
  return /^(respool|@azure\/functions)(\/|$)/.test(specifier);
}

/** A module resolution hook: resolves the lent packages as if this file had imported them. */
export const resolve: ResolveHook = (specifier, context, next) =>
  next(specifier, isShared(specifier) ? { ...context, parentURL: import.meta.url } : context);
