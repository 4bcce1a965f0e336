import { randomUUID } from "node:crypto";
import { waitFor, type WaitOptions } from "../../support/wait.js";
import type { PeerKind } from "./build.js";
import type { OfficialEvent, OfficialRuntimeStatus, OfficialState, OfficialStatus } from "./official.js";
import { PeerProcess } from "./peer-process.js";
import { defaultSettings, type PeerSettings } from "./peer-settings.js";
import type {
  ActivityName,
  Json,
  Operation,
  OrchestrationName,
  Program,
  Step,
  WorkloadName,
} from "./program.js";

export { outOfProcessKinds, peerKinds, type PeerKind } from "./build.js";

/** The newest rule that fits a call and has uses left decides it. An empty rule makes the activity work. */
export interface Rule {
  /** Fits only calls with this input. */
  input?: Json;
  /** Fits only this many calls. */
  times?: number;
  /** Holds the call until `release`, before it fails or returns. */
  wait?: boolean;
  fail?: string;
  result?: Json;
}

export interface Call {
  name: string;
  instanceId: string;
  input: Json;
}

export interface StartOptions {
  id?: string;
  at?: Date;
}

/** Creates the hub and, unless `worker` is false, starts a worker on it. */
export async function startPeer(
  kind: PeerKind,
  { worker = true, ...settings }: PeerSettings & { worker?: boolean },
): Promise<Peer> {
  const process = new PeerProcess(kind, { ...defaultSettings, ...settings });
  try {
    await process.call("createHub");
    if (worker) await process.call("startWorker");
  } catch (error) {
    await process.kill();
    throw error;
  }
  return new Peer(process, kind, settings.hub);
}

/** The official runtime on one hub: its worker, its client, and control over the code that it runs. */
export class Peer {
  constructor(
    private readonly process: PeerProcess,
    readonly kind: PeerKind,
    readonly hub: string,
  ) {}

  startWorker(): Promise<void> {
    return this.process.call("startWorker");
  }

  /** Gives up the partitions. The client, the rules and the recorded calls stay. */
  stopWorker(): Promise<void> {
    return this.process.call("stopWorker");
  }

  /** Ends the process at once, as a crash would. Call `stopWorker` first to leave the hub tidy. */
  kill(): Promise<void> {
    return this.process.kill();
  }

  /** Gives the instance id. */
  start(name: OrchestrationName, program: Program, options?: StartOptions): Promise<string>;
  start(name: WorkloadName, input: Json, options?: StartOptions): Promise<string>;
  async start(name: string, input: unknown, { id = randomUUID(), at }: StartOptions = {}): Promise<string> {
    await this.process.call("start", { name, input, id, atMs: at?.getTime() });
    return id;
  }

  /** Starts "Order" with these steps, and waits for it to end. */
  async run(id: string, steps: Step): Promise<OfficialStatus> {
    return this.waitForEnd(await this.start("Order", { steps }, { id }));
  }

  status(id: string, { showHistory = false } = {}): Promise<OfficialStatus | undefined> {
    return this.process.call("status", { id, showHistory });
  }

  state(id: string): Promise<OfficialState | undefined> {
    return this.process.call("state", { id });
  }

  history(id: string): Promise<OfficialEvent[]> {
    return this.process.call("history", { id });
  }

  raise(id: string, name: string, input: Json = null): Promise<void> {
    return this.process.call("raise", { id, name, input });
  }

  /** Signals the entity `@counter@<key>`. It needs no worker. */
  signal(key: string, name: Operation, input?: Json): Promise<void> {
    return this.process.call("signal", { key, name, input });
  }

  /** The extension's own HTTP API. It needs the worker. */
  http(method: string, path: string, body?: Json): Promise<{ status: number; body: Json }> {
    return this.process.call("http", { method, path, body });
  }

  terminate(id: string, reason: string): Promise<void> {
    return this.process.call("terminate", { id, reason });
  }

  suspend(id: string, reason: string): Promise<void> {
    return this.process.call("suspend", { id, reason });
  }

  resume(id: string, reason: string): Promise<void> {
    return this.process.call("resume", { id, reason });
  }

  /** The official `RewindTaskOrchestrationAsync`. The extension first checks that the instance is Failed. */
  rewind(id: string, reason: string): Promise<void> {
    return this.process.call("rewind", { id, reason });
  }

  /** Gives the number of instances deleted. */
  purge(id: string): Promise<number> {
    return this.process.call("purge", { id });
  }

  /** Says what an activity does from now on, for one tag: normally the root instance's id. */
  rule(tag: string, name: ActivityName | "Queued", rule: Rule): Promise<void> {
    return this.process.call("rule", { tag, name, ...rule });
  }

  /** Ends the wait of this activity's rules so far, or of those that fit `input`, for later calls too. */
  release(tag: string, name: ActivityName | "Queued", input?: Json): Promise<void> {
    return this.process.call("release", { tag, name, input });
  }

  /** Makes the condition `{ changed: name }` hold, or with `on` false no longer hold. */
  changeCode(tag: string, name: string, on = true): Promise<void> {
    return this.process.call("change", { tag, name, on });
  }

  /** In the order in which they began. */
  calls(tag: string): Promise<Call[]> {
    return this.process.call("calls", { tag });
  }

  async callNames(tag: string): Promise<string[]> {
    return (await this.calls(tag)).map((call) => call.name);
  }

  /** The runtime's latest warnings and errors: the first place to look when an instance does not move. */
  warnings(): Promise<string[]> {
    return this.process.call("warnings");
  }

  /** Since the process began. */
  usage(): Promise<{ cpuMs: number; peakMemoryBytes: number }> {
    return this.process.call("usage");
  }

  /** By package name. */
  versions(): Promise<Record<string, string>> {
    return this.process.call("versions");
  }

  waitForStatus(
    id: string,
    wanted: OfficialRuntimeStatus | readonly OfficialRuntimeStatus[],
    options?: WaitOptions,
  ): Promise<OfficialStatus> {
    const check = async () => {
      const status = await this.status(id);
      if (status && [wanted].flat().includes(status.runtimeStatus)) return status;
      throw new Error(`It is ${status?.runtimeStatus ?? "unknown"}, with ${JSON.stringify(status?.output)}.`);
    };
    return waitFor(check, { what: `${id} to be ${wanted}`, timeoutMs: 120_000, ...options });
  }

  waitForEnd(id: string, options?: WaitOptions): Promise<OfficialStatus> {
    return this.waitForStatus(id, ["Completed", "Failed", "Terminated"], options);
  }

  /** The runtime sends before it saves, so the call's row may not be in history yet. */
  async waitForCalls(tag: string, name: ActivityName | "Queued", count = 1): Promise<void> {
    const check = async () => (await this.callNames(tag)).filter((each) => each === name).length >= count;
    await waitFor(check, { what: `${count} calls of ${name} for ${tag}` });
  }
}
