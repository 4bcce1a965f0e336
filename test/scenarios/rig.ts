import { existsSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import type { TaskHub } from "../../lib/hub/hub.js";
import { keyOf } from "../../lib/hub/names.js";
import { eachRow, equals } from "../../lib/storage/rows.js";
import { Api } from "../support/api.js";
import { startAzurite, type TestStorage } from "../support/azurite.js";
import { quickPolling, startHost, type HostOptions, type TestHost } from "../support/host.js";
import { hubOn } from "../support/own-hub.js";
import { startStorageProxy, type StorageProxy } from "../support/storage-proxy.js";
import { waitFor } from "../support/wait.js";
import { Scene } from "./scene.js";

/** How much storage holds under an id. */
export async function remainsOf(hub: TaskHub, id: string) {
  const rows = [];
  for await (const row of eachRow(hub.histories.table, { where: [equals("PartitionKey", keyOf(id))] }))
    rows.push(row);
  const { blobs } = await hub.payloads.container.list(`${id}/`);
  return { rows: rows.length, blobs: blobs.length, status: (await hub.instances.get(id))?.runtimeStatus };
}

export const nothing = { rows: 0, blobs: 0, status: undefined };

/** Azurite and hosts, of engine/app.js by default, shared by the tests of a file. */
export class Rig extends Scene {
  azurite!: TestStorage;
  proxy!: StorageProxy;
  hub!: TaskHub;
  hosts: TestHost[] = [];
  readonly own = (name: string) => name;
  private folder!: string;

  constructor({
    hosts = 1,
    proxied = false,
    azuriteFlags,
    ...options
  }: HostOptions & { hosts?: number; proxied?: boolean; azuriteFlags?: string[] } = {}) {
    super();
    beforeAll(async () => {
      this.folder = mkdtempSync(join(tmpdir(), "respool-scenario-"));
      this.azurite = await startAzurite(azuriteFlags);
      this.hub = hubOn(this.azurite);
      if (proxied) this.proxy = await startStorageProxy(this.azurite.connectionString);
      const env = {
        SCENARIO_FOLDER: this.folder,
        RESPOOL_SWEEP_SCHEDULE: "off",
        ...(hosts > 1 && quickPolling),
        ...options.env,
      };
      const storage = proxied ? this.proxy : this.azurite;
      const start = () => startHost({ app: "test/scenarios/engine/app.js", ...options, storage, env });
      this.hosts = await Promise.all(Array.from({ length: hosts }, start));
      await waitFor(async () => (await this.api.get("instances")).status === 200);
    });
    afterAll(async () => {
      await Promise.all(this.hosts.map((host) => host.kill()));
      await this.proxy?.stop();
      await this.azurite?.stop();
      rmSync(this.folder, { recursive: true, force: true });
    });
  }

  get host(): TestHost {
    return this.hosts[0]!;
  }

  get api(): Api {
    return new Api(this.host);
  }

  via(n: number): Api {
    return new Api(this.hosts[n % this.hosts.length]!);
  }

  /** How often the activity `step` has begun with this label. */
  runs(label: string): number {
    const file = this.file(`runs ${label}`);
    return existsSync(file) ? statSync(file).size : 0;
  }

  async runsOf(...labels: string[]): Promise<number[]> {
    return labels.map((label) => this.runs(label));
  }

  open(gate: string): void {
    writeFileSync(this.file(`gate ${gate}`), "");
  }

  async isGone(id: string): Promise<boolean> {
    const { rows, status } = await remainsOf(this.hub, id);
    return rows === 0 && status === undefined;
  }

  /** Delayed and leased messages count too. */
  async queued(): Promise<number> {
    const names = await this.hub.queueNames();
    const counts = await Promise.all(names.map((name) => this.hub.storage.queue(name).approximateCount()));
    return counts.reduce((sum, count) => sum + count);
  }

  /** Twice in a row, since a message can move from a queue not yet counted to one already counted. */
  drained() {
    return waitFor(async () => (await this.queued()) + (await this.queued()) === 0);
  }

  private file(name: string): string {
    return join(this.folder, encodeURIComponent(name));
  }
}
