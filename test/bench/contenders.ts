import type { PeerSettings } from "../interop/peer/peer-settings.js";
import { startPeer, type PeerKind } from "../interop/peer/peer.js";
import type { Json, WorkloadName } from "../interop/peer/program.js";
import { pollingSetting, startHost, type TestHost } from "../support/host.js";
import { cpuSecondsOf, peakMegabytesOf } from "./machine.js";

export interface Usage {
  cpuMs: number;
  peakMemoryBytes: number;
}

/** A runtime on one hub, with a client in the same process as its worker. */
export interface Contender {
  start(name: WorkloadName, input: Json, id: string): Promise<unknown>;
  /** Signals the counter that has this key. */
  addOne(key: string): Promise<unknown>;
  /** Summed over its processes, since they began. */
  usage(): Promise<Usage>;
  stop(): Promise<unknown>;
}

export type Launch<C extends Contender = Contender> = (connectionString: string, hub: string) => Promise<C>;

export class Respool implements Contender {
  private turn = 0;

  constructor(readonly hosts: TestHost[]) {}

  async post(path: string, json: unknown): Promise<void> {
    const reply = await this.hosts[this.turn++ % this.hosts.length]!.post(path, json);
    if (reply.status !== 202) throw new Error(`${path} answered ${reply.status}: ${reply.text}`);
  }

  start(name: WorkloadName | "Waiter", input: Json, id: string): Promise<void> {
    return this.post(`orchestrators/${name}/${id}`, input);
  }

  addOne(key: string): Promise<void> {
    return this.post(`entities/counter/${key}?op=add`, 1);
  }

  async usage(): Promise<Usage> {
    const sum = (of: (pid: number) => number) => this.hosts.reduce((total, { pid }) => total + of(pid), 0);
    return { cpuMs: sum(cpuSecondsOf) * 1000, peakMemoryBytes: sum(peakMegabytesOf) * 2 ** 20 };
  }

  stop(): Promise<unknown> {
    return Promise.all(this.hosts.map((host) => host.kill()));
  }
}

/** With the host.json that we ship. The hourly sweep is off, since it would fall into some runs only. */
export function respool({ processes = 1, env = {} } = {}): Launch<Respool> {
  const withoutTestPolling = { [pollingSetting]: undefined };
  return async (storage, hub) => {
    const settings = { ...withoutTestPolling, RESPOOL_HUB: hub, RESPOOL_SWEEP_SCHEDULE: "off", ...env };
    const hosts = [];
    for (let count = 0; count < processes; count++) {
      hosts.push(await startHost({ storage, app: "test/bench/app.js", env: settings, nodeFlags: [] }));
    }
    return new Respool(hosts);
  };
}

/**
 * For the bare framework, which is lighter than the Functions extension on top of it. It never polls faster
 * than this, and with room for every instance no extended session has to read its history again.
 */
export const officialTuning = {
  extendedSessions: true,
  maxPollingMs: 50,
  maxActivities: 1000,
  maxOrchestrations: 1000,
  controlQueueBufferThreshold: 1000,
};

export function official(settings: Partial<PeerSettings> = officialTuning, kind: PeerKind = "plain"): Launch {
  return async (connectionString, hub) => {
    const peer = await startPeer(kind, { connectionString, hub, ...settings });
    return {
      start: (name, input, id) => peer.start(name, input, { id }),
      addOne: (key) => peer.signal(key, "add", 1),
      usage: () => peer.usage(),
      stop: () => peer.kill(),
    };
  };
}
