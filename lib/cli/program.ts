import { Command } from "commander";
import { createRequire } from "node:module";
import { addStartCommand } from "./start.js";

/** Each command lives in its own file, and loads what it needs only when it runs. */
export function createProgram(): Command {
  const { version, description } = createRequire(import.meta.url)("respool/package.json") as {
    version: string;
    description: string;
  };
  const program = new Command("respool")
    .description(description)
    .version(version)
    .configureOutput({
      outputError: (text, write) => write(`${asOneLine(text)}\n`),
    });
  addStartCommand(program);
  return program;
}

/** Commander quotes a mistyped `--flag=value` whole, and the value may be a key. */
function asOneLine(error: string): string {
  return error
    .replace(/(unknown option '[^=']*)=.*'/, "$1'")
    .trim()
    .replaceAll("\n", " ");
}
