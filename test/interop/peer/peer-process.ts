import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { assemblyOf, dotnetEnvironment, peers, type PeerKind } from "./build.js";

const stderrKept = 8000;
const nodeCommand = [process.execPath, fileURLToPath(new URL("../javascript/worker.js", import.meta.url))];

/** A peer's process, called in JSON lines. It ends when its input closes, so it cannot outlive the test. */
export class PeerProcess {
  readonly #child;
  readonly #ended: Promise<void>;
  readonly #waiting = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  #calls = 0;
  #gone?: Error;

  constructor(kind: PeerKind, settings: object) {
    const env = { ...dotnetEnvironment, FUNCTIONS_WORKER_RUNTIME: peers[kind].workerRuntime };
    const child = (this.#child = spawn("dotnet", [assemblyOf(kind)], { env }));
    let stderr = "";
    const note = (text: unknown) => (stderr = `${stderr}${text}`.slice(-stderrKept));
    child.stderr.on("data", note);
    child.stdin.on("error", note);
    child.on("error", note);
    createInterface({ input: child.stdout }).on("line", (line) => this.#settle(line));
    this.#ended = new Promise((resolve) => {
      child.on("close", (code, signal) => {
        this.#gone = new Error(`The ${kind} peer has ended (${signal ?? code}).\n${stderr}`);
        for (const { reject } of this.#waiting.values()) reject(this.#gone);
        resolve();
      });
    });
    this.#send({ ...settings, nodeCommand });
  }

  call<T = void>(op: string, fields: object = {}): Promise<T> {
    if (this.#gone) return Promise.reject(this.#gone);
    const number = this.#calls++;
    this.#send({ ...fields, op, number });
    return new Promise((resolve, reject) => this.#waiting.set(number, { resolve, reject }));
  }

  kill(): Promise<void> {
    this.#child.kill("SIGKILL");
    return this.#ended;
  }

  #send(message: object): void {
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  #settle(line: string): void {
    const { number, result, error } = JSON.parse(line);
    const waiting = this.#waiting.get(number);
    this.#waiting.delete(number);
    if (error === undefined) waiting?.resolve(result ?? undefined);
    else waiting?.reject(new Error(error));
  }
}
