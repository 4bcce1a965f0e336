import { readFileSync, statSync } from "node:fs";
import { messageOf } from "../../util/errors.js";
import { badUsage } from "../errors.js";
import type { Flags } from "./flags.js";

const mostMegabytes = 64;

export function readUserFile(path: string): Buffer {
  try {
    if (statSync(path).size <= mostMegabytes * 2 ** 20) return readFileSync(path);
  } catch (error) {
    throw badUsage(`Cannot read ${path}: ${messageOf(error).replace(/,.*/s, "")}.`, "Check the path.");
  }
  throw badUsage(`${path} is over ${mostMegabytes} MiB.`, "Make it smaller.");
}

/** It stays text, so that no digit of a long number is lost. */
export function readJsonText(bytes: Buffer, source: string, remedy: string): string {
  try {
    // Windows PowerShell's `>` writes UTF-16.
    const text = new TextDecoder(bytes[0] === 0xff ? "utf-16le" : "utf-8", { fatal: true }).decode(bytes);
    JSON.parse(text);
    return text;
  } catch (error) {
    throw badUsage(`${source} is not JSON: ${messageOf(error)}.`, remedy);
  }
}

/** A flag's JSON, or with `@FILE` that file's. */
export function jsonFlag(flags: Flags, flag: string): string | undefined {
  const given = flags.text(flag);
  if (given === undefined) return undefined;
  const bytes = given.startsWith("@") ? readUserFile(given.slice(1)) : Buffer.from(given);
  return readJsonText(bytes, flag, `Put text in double quotes. If the shell strips them, use ${flag} @FILE.`);
}
