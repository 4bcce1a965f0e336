import { once } from "node:events";
import { existsSync, realpathSync, statSync } from "node:fs";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import type { ExportDocument } from "../api/replies/exports.js";
import type { Verdict } from "../api/replies/verdicts.js";
import { messageOf } from "../util/errors.js";
import { badUsage } from "./errors.js";

const patienceSeconds = 120;

function realFile(path: string): string {
  if (existsSync(path) && statSync(path).isFile()) return realpathSync(path);
  throw badUsage(
    `There is no file at ${path}.`,
    "Give --app the JavaScript or TypeScript files that register your orchestrators.",
  );
}

/** The code to verify. It has a thread of its own, so that it can neither write to our output nor keep us running. */
export class AppCode {
  private readonly thread: Worker;
  private readonly inTurn = pLimit(1);
  private readonly failure: Promise<never>;

  constructor(paths: readonly string[], onlyOpen: boolean) {
    const workerData = { files: paths.map(realFile), onlyOpen };
    this.thread = new Worker(new URL("../verify/code-thread.js", import.meta.url), {
      workerData,
      stdout: true,
      stderr: true,
    });
    for (const stream of [this.thread.stdout, this.thread.stderr]) stream.resume();
    this.failure = once(this.thread, "exit").then(() => {
      throw new Error("It ended the process");
    });
    this.failure.catch(() => undefined);
  }

  async load(): Promise<void> {
    const names = await this.reply<string[]>("Could not load the app");
    if (names.length === 0)
      throw badUsage(
        "The app registers no orchestrator.",
        "Give --app the files that call df.app.orchestration, or one that imports them all.",
      );
  }

  verdictOn(document: ExportDocument): Promise<Verdict> {
    return this.inTurn(() => {
      this.thread.postMessage(document);
      return this.reply<Verdict>(`Could not replay "${document.instanceId}"`);
    });
  }

  async close(): Promise<void> {
    await this.thread.terminate();
  }

  private async reply<T>(trouble: string): Promise<T> {
    const signal = AbortSignal.timeout(patienceSeconds * 1000);
    try {
      return ((await Promise.race([once(this.thread, "message", { signal }), this.failure])) as [T])[0];
    } catch (error) {
      const reason = signal.aborted ? `It did not finish in ${patienceSeconds} seconds` : messageOf(error);
      await this.close();
      throw badUsage(
        `${trouble}: ${reason.replace(/\s+/g, " ").replace(/\.?\s*$/, "")}.`,
        "Fix the code, and verify again.",
      );
    }
  }
}
