import { RespoolError } from "./errors.js";

/** Data from a later release may mean something that this one would get wrong. */
export function checkFormat(what: string, found: number | undefined, known: number): void {
  if (found === undefined || found <= known) return;
  throw new RespoolError(
    "conflict",
    "newer-format",
    `${what} has format ${found}, and this release of Respool reads up to format ${known}.`,
    "Upgrade Respool.",
  );
}
