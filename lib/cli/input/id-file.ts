import { parse } from "csv-parse/sync";
import { messageOf } from "../../util/errors.js";
import { mostListItems, unwrapped } from "../../util/input.js";
import { badUsage } from "../errors.js";

export interface IdFile {
  /** In order, without repeats. */
  readonly ids: string[];
  /** Where they were found, if the file has a header. What stands above it is left out. */
  readonly header?: { readonly name: string; readonly line: number };
}

interface Line {
  readonly number: number;
  readonly cells: readonly string[];
}

const delimiters = [",", ";", "\t", "|"];

/** The most specific first: an export can have both an `id` and an `instanceId`. */
const headerNames = [/^(orchestration)?instance(id)?s?$/, /^partitionkey$/, /^ids?$/];
const linesSearchedForHeader = 20;

/** Reads one id a line, or the id column of a table, as shells and spreadsheets save them. */
export function readIdFile(bytes: Buffer, name: string): IdFile {
  const refuse = (problem: string, remedy: string): never => {
    throw badUsage(`${name} ${problem}.`, remedy);
  };
  const read = (delimiter: string[]): Line[] => {
    try {
      return linesOf(bytes, delimiter);
    } catch (error) {
      return refuse(`cannot be read: ${messageOf(error).slice(0, 120)}`, "Save it with one id a line.");
    }
  };

  // The delimiter is the one that splits the header. Without one, a line must hold nothing but its id.
  const plain = read(delimiters);
  if (plain.some(({ cells }) => /[\ufffd\0]/.test(cells.join(""))))
    refuse("is not UTF-8 text", "Save it as UTF-8.");
  const header = headerIn(plain);
  const width = header?.line.cells.filter(Boolean).length ?? 1;
  const lines = header && width > 1 ? read([delimiterOf(bytes, header.line.number)]) : plain;
  const found = headerIn(lines);

  const ids = new Set<string>();
  for (const { number, cells } of lines.filter((line) => line.number > (found?.line.number ?? 0))) {
    const filled = cells.filter(Boolean);
    const id = width > 1 ? cells[found?.column ?? 0] : filled[0];
    if (width > 1 ? cells.slice(found?.line.cells.length).some(Boolean) : filled.length > 1) {
      refuse(`has more values on line ${number} than one id a line, or its header, allows`, severalValues);
    }
    if (!id) return refuse(`has no id on line ${number}`, "Remove that line.");
    if (/^\d[.,]\d+E\+\d+$/.test(id)) {
      refuse(`has ${id} on line ${number}: a spreadsheet has rounded that id`, "Export the column as text.");
    }
    // PowerShell underlines a header, and joined files repeat it.
    if (!found || !(id === found.name || /^-+$/.test(id))) ids.add(id);
  }
  if (ids.size === 0) refuse("holds no instance id", "Give one id a line.");
  if (ids.size > mostListItems) refuse(`has ${ids.size} ids; the limit is ${mostListItems}`, "Split it.");
  return { ids: [...ids], header: found && { name: found.name, line: found.line.number } };
}

const severalValues = "Head the column of ids with instanceId, and quote an id that holds a delimiter.";

/** Comments, like Export-Csv's `#TYPE`, and the fence around a list that was pasted from a chat. */
const notData = /^(#.|```\w*$)/;

function linesOf(bytes: Buffer, delimiter: string[]): Line[] {
  const records = parse(bytes, {
    bom: true,
    delimiter,
    record_delimiter: ["\r\n", "\n", "\r"],
    info: true,
    trim: true,
    relax_quotes: true,
    relax_column_count: true,
  }) as unknown as { record: string[]; info: { lines: number } }[];
  return records
    .map(({ record, info }) => ({ number: info.lines, cells: record.map(unwrapped) }))
    .filter(({ cells }) => cells.some(Boolean) && !notData.test(cells[0] ?? ""));
}

function headerIn(lines: readonly Line[]): { line: Line; column: number; name: string } | undefined {
  for (const line of lines.slice(0, linesSearchedForHeader)) {
    const words = line.cells.map((cell) => cell.toLowerCase().replace(/[\s_-]/g, ""));
    const column = headerNames
      .map((name) => words.findIndex((word) => name.test(word)))
      .find((at) => at >= 0);
    if (column !== undefined) return { line, column, name: line.cells[column] ?? "" };
  }
  return undefined;
}

function delimiterOf(bytes: Buffer, headerLine: number): string {
  const line = bytes.toString("latin1").split(/\r\0?\n|\n|\r/)[headerLine - 1] ?? "";
  return delimiters.toSorted((a, b) => line.split(b).length - line.split(a).length)[0] ?? ",";
}
