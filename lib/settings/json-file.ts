import { parse, printParseErrorCode, type ParseError } from "jsonc-parser";
import { readFileSync } from "node:fs";
import { invalid } from "../util/errors.js";

/** Takes comments and a byte-order mark, as Azure's tools do. An error never quotes the file: it holds keys. */
export function readJsonFile(path: string): unknown {
  const text = new TextDecoder().decode(readFileSync(path));
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (first) {
    const line = text.slice(0, first.offset).split("\n").length;
    throw invalid(
      "cannot-start",
      `${path} is not JSON: ${printParseErrorCode(first.error)} at line ${line}.`,
      "Correct it, and save it as UTF-8.",
    );
  }
  return value;
}
