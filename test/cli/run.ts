import { PassThrough, Readable, Writable } from "node:stream";
import { systemRuntime } from "../../lib/util/runtime.js";
import { runCommand } from "../../lib/cli/program.js";

export interface RunOptions {
  env?: Record<string, string>;
  /** What the user types at the question, which may first do something. Without it there is no terminal. */
  answer?: string | (() => Promise<string>);
}

export function fakeStreams({ answer }: RunOptions = {}) {
  const written = { stdout: "", stderr: "" };
  const recorder = (name) =>
    new Writable({
      write(chunk, _encoding, done) {
        written[name] += chunk;
        done();
      },
    });
  async function* typing() {
    yield `${typeof answer === "function" ? await answer() : answer}\n`;
  }
  return {
    stdin: answer === undefined ? new PassThrough() : Object.assign(Readable.from(typing()), { isTTY: true }),
    stdout: recorder("stdout"),
    stderr: recorder("stderr"),
    out: () => written.stdout,
    err: () => written.stderr,
  };
}

/** Runs the command in this process, with no pause between retries. A string is split at spaces. */
export async function respool(line: string | string[], options: RunOptions = {}) {
  const streams = fakeStreams(options);
  const runtime = { ...systemRuntime(), sleep: async () => {} };
  const args = typeof line === "string" ? line.split(" ") : line;
  const code = await runCommand(args, { streams, env: options.env ?? {}, runtime });
  const out = streams.out();
  return {
    code,
    out,
    err: streams.err(),
    json: args.includes("--json") && out ? JSON.parse(out) : undefined,
  };
}
