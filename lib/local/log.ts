import { invalid, messageOf, type RespoolError } from "../util/errors.js";
import type { Log } from "../util/runtime.js";

const credential = /(AccountKey=|SharedAccessSignature=|[?&](?:sig|code)=)[^;&\s"']+/gi;

/** Masking a shorter key wherever it occurs would garble ordinary words. */
const shortestMaskedKey = 8;

/** The console, without storage credentials or the function key. */
export function maskedLog(key: string | undefined): Log {
  const mask = (text: string): string => {
    const masked = text.replace(credential, "$1***");
    return key !== undefined && key.length >= shortestMaskedKey ? masked.replaceAll(key, "***") : masked;
  };
  return {
    info: (message) => console.log(mask(message)),
    warn: (message) => console.warn(mask(message)),
    error: (message) => console.error(mask(message)),
  };
}

/** The app can bring its own copy of Respool, so its errors are known by shape and not by class. */
export function hasRemedy(error: unknown): error is Error & Pick<RespoolError, "remedy"> {
  return error instanceof Error && "remedy" in error && typeof error.remedy === "string";
}

export function oneLine(error: unknown): string {
  const text = hasRemedy(error) ? `${error.message} ${error.remedy}` : messageOf(error);
  return text.replace(/\s*\n\s*/g, " ").trim();
}

/** An error that Respool foresaw explains itself. Any other needs its stack. */
export function inDetail(error: unknown): string {
  return error instanceof Error && !hasRemedy(error) ? (error.stack ?? error.message) : oneLine(error);
}

export function cannotStart(message: string, remedy: string): RespoolError {
  return invalid("cannot-start", message, remedy);
}
