import { SingleBar } from "cli-progress";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { getBorderCharacters, table } from "table";
import { indented, stringifyExact } from "../../util/json.js";
import { escapeControls } from "./text.js";

export interface Streams {
  readonly stdin: Readable & { readonly isTTY?: boolean };
  readonly stdout: Writable;
  readonly stderr: Writable & { readonly isTTY?: boolean };
}

type Cell = string | number | boolean | null | undefined;
type Row = readonly Cell[];

export interface Progress {
  update(done: number, total: number, text: string): void;
  stop(): void;
}

/** The last column is left unpadded, so that one long message does not widen every line. */
function aligned(rows: readonly Row[]): string {
  const texts = rows.map((row) => row.map((cell) => escapeControls(String(cell ?? ""))));
  const leading = table(
    texts.map((row) => row.slice(0, -1)),
    {
      border: getBorderCharacters("void"),
      columnDefault: { paddingLeft: 0, paddingRight: 2 },
      drawHorizontalLine: () => false,
    },
  ).split("\n");
  return texts.map((row, index) => `${leading[index] ?? ""}${row.at(-1) ?? ""}`.trimEnd() + "\n").join("");
}

/** Otherwise the ids "a" and "a " would look the same. */
function withSpacesShown(cell: Cell): Cell {
  return typeof cell === "string" && /^ | $/.test(cell) ? `"${cell}"` : cell;
}

const plainProgressMs = 5_000;

/** All output passes here. Under `--json`, everything but the JSON goes to standard error. */
export class Terminal {
  private readonly text: Writable;

  constructor(
    private readonly streams: Streams,
    readonly wantsJson: boolean,
  ) {
    this.text = wantsJson ? streams.stderr : streams.stdout;
  }

  line(text: string): void {
    this.text.write(`${escapeControls(text)}\n`);
  }

  /** Advice and errors, which a pipe should not take for results. */
  note(text: string): void {
    this.streams.stderr.write(`${escapeControls(text)}\n`);
  }

  table(heads: readonly string[], rows: readonly Row[]): void {
    if (rows.length > 0) this.text.write(aligned([heads, ...rows.map((row) => row.map(withSpacesShown))]));
  }

  /** Leaves out what has no value. */
  fields(values: Readonly<Record<string, Cell>>): void {
    const rows = Object.entries(values).filter(([, value]) => (value ?? "") !== "");
    if (rows.length > 0) this.text.write(aligned(rows));
  }

  /** A command's one result: as JSON, or else as `show` has it, which is a line or a function that writes. */
  result<T>(value: T, show?: string | ((terminal: Terminal, value: T) => void)): void {
    if (this.wantsJson) {
      const lines = indented(stringifyExact(value)).split("\n");
      this.streams.stdout.write(`${lines.map(escapeControls).join("\n")}\n`);
    } else if (typeof show === "string") this.line(show);
    else show?.(this, value);
  }

  /** Gives undefined if standard input is not a terminal. */
  async ask(question: string): Promise<boolean | undefined> {
    const { stdin, stderr } = this.streams;
    if (!stdin.isTTY) return undefined;
    stderr.write(`${escapeControls(question)} [y/N] `);
    const lines = createInterface({ input: stdin });
    const [answer = ""] = (await Promise.race([once(lines, "line"), once(lines, "close")])) as string[];
    lines.close();
    return /^y(es)?$/i.test(answer.trim());
  }

  /** A bar on a terminal. Elsewhere a line now and then, and only if its text has changed. */
  progress(): Progress {
    const { stderr: stream } = this.streams;
    if (stream.isTTY) {
      // The bar would turn the terminal's wrapping off, and Ctrl-C would leave it so.
      const bar = new SingleBar({
        stream,
        format: "{bar} {text}",
        barsize: 20,
        clearOnComplete: true,
        linewrap: true,
      });
      bar.start(1, 0, { text: "" });
      return {
        update(done, total, text) {
          bar.setTotal(Math.max(total, 1));
          bar.update(done, { text: escapeControls(text) });
        },
        stop: () => bar.stop(),
      };
    }
    let last = { text: "", at: 0 };
    return {
      update: (_done, _total, text) => {
        if (text === last.text || Date.now() - last.at < plainProgressMs) return;
        last = { text, at: Date.now() };
        this.note(text);
      },
      stop: () => undefined,
    };
  }
}
