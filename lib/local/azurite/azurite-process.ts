import { spawn, type ChildProcess } from "node:child_process";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { emulatorKey } from "../../settings/connection.js";

export interface Azurite {
  readonly connectionString: string;
  readonly pid: number;
  /** Settles once the process has ended, for whatever reason. */
  readonly ended: Promise<void>;
  /** Lets Azurite save its data, and waits for it to end. */
  stop(): Promise<void>;
}

const services = ["Blob", "Queue", "Table"] as const;

const account = `AccountName=devstoreaccount1;AccountKey=${emulatorKey}`;

/**
 * Runs inside Azurite's process. The channel to the parent closes however the parent ends, SIGKILL
 * included. Azurite then saves and exits; before it has a SIGTERM handler there is nothing to save.
 */
const followParent = `
process.stdout.on("error", () => {});
process.stderr.on("error", () => {});
process.once("disconnect", () => {
  if (!process.emit("SIGTERM")) process.exit();
  setTimeout(() => process.exit(), 30000).unref();
});
if (!process.connected) process.exit();`;

function holdLock(address: string): string {
  return `
import { createServer } from "node:net";
createServer((socket) => socket.destroy()).listen(${JSON.stringify(address)}).unref();`;
}

/**
 * In memory, each message has an extent of its own, and the queue's collector sorts all extents again for each one
 * that it frees. After a few thousand messages that stops every service for a minute, so it is kept from running.
 */
function withoutQueueCollector(): string {
  return `
import { createRequire } from "node:module";
createRequire(${JSON.stringify(azuriteScript())})("./queue/utils/constants.js").DEFAULT_GC_INTERVAL_MS = 2 ** 31 - 1;`;
}

/**
 * Azurite answers from memory, and saves every five seconds. This holds back the answer to each write until its
 * database is on disk. Writes that arrive during one save share the next.
 */
function savingBeforeAnswers(): string {
  return `
import { open, rename } from "node:fs/promises";
import { ServerResponse } from "node:http";
import { createRequire } from "node:module";
const Loki = createRequire(${JSON.stringify(azuriteScript())})("lokijs");
const databases = new Set();
const { autosaveEnable } = Loki.prototype;
Loki.prototype.autosaveEnable = function (...options) {
  databases.add(this);
  return autosaveEnable.apply(this, options);
};
Loki.LokiFsAdapter.prototype.saveDatabase = (file, text, done) =>
  open(file + "~", "w")
    .then((handle) => handle.writeFile(text).then(() => handle.sync()).finally(() => handle.close()))
    .then(() => rename(file + "~", file))
    .then(() => done(), done);
const save = (database) =>
  new Promise((resolve, reject) => database.saveDatabase((error) => (error ? reject(error) : resolve())));
const { end } = ServerResponse.prototype;
ServerResponse.prototype.end = function (...parts) {
  if (["GET", "HEAD"].includes(this.req.method)) return end.apply(this, parts);
  const unsaved = [...databases].filter((each) => each.autosaveDirty() || each.throttledSavePending);
  Promise.all(unsaved.map(save)).then(() => end.apply(this, parts), () => this.destroy());
  return this;
};`;
}

export interface AzuriteDisk {
  readonly folder: string;
  /** A local socket for Azurite's process to listen on for as long as it lives. */
  readonly lock: string;
  /** No write is answered before it is saved. Each then takes time in proportion to all the data. */
  readonly durable?: boolean;
}

/** Starts Azurite on free loopback ports. Without a disk its data lives in memory. */
export async function launchAzurite(disk?: AzuriteDisk, nodeFlags: readonly string[] = []): Promise<Azurite> {
  const preload = followParent + (disk ? holdLock(disk.lock) : withoutQueueCollector());
  const child = spawn(
    process.execPath,
    [
      importFlag(preload),
      ...(disk?.durable ? [importFlag(savingBeforeAnswers())] : []),
      ...nodeFlags,
      azuriteScript(),
      ...["--disableTelemetry", "--skipApiVersionCheck", "--silent"],
      ...services.flatMap((service) => listenFlags(service.toLowerCase())),
      ...(disk ? ["--location", disk.folder] : ["--inMemoryPersistence"]),
    ],
    {
      stdio: ["ignore", "pipe", "pipe", "ipc"],
      // Its own process group: Ctrl-C must not take storage away from a host that is still finishing work.
      detached: true,
      windowsHide: true,
      env: { ...process.env, NODE_OPTIONS: undefined, AZURITE_ACCOUNTS: undefined, AZURITE_DB: undefined },
    },
  );
  const ended = new Promise<void>((resolve) => child.once("exit", () => resolve()));
  const endpoints = await listeningEndpoints(child);
  return {
    connectionString: `DefaultEndpointsProtocol=http;${account};${endpoints.join(";")};`,
    pid: child.pid ?? 0,
    ended,
    async stop() {
      if (child.connected) child.disconnect();
      await ended;
    },
  };
}

function importFlag(code: string): string {
  return `--import=data:text/javascript,${encodeURIComponent(code)}`;
}

/** Azurite's default keep-alive of 5 s resets connections that the SDKs are just about to use again. */
function listenFlags(service: string): string[] {
  return [`--${service}Host`, "127.0.0.1", `--${service}Port`, "0", `--${service}KeepAliveTimeout`, "3600"];
}

function azuriteScript(): string {
  try {
    return createRequire(import.meta.url).resolve("azurite/dist/src/azurite.js");
  } catch {
    throw new Error(
      'AzureWebJobsStorage is not set and Azurite is not installed. Set it, or run "npm install azurite@3.35.0".',
    );
  }
}

function listeningEndpoints(child: ChildProcess): Promise<string[]> {
  return new Promise((resolve, reject) => {
    const endpoints: string[] = [];
    let lastLine = "no output";
    for (const input of [child.stdout, child.stderr].filter((stream) => stream !== null)) {
      createInterface({ input }).on("line", (line) => {
        lastLine = line;
        const [, service, address] =
          /Azurite (\w+) service is successfully listening at (\S+)/.exec(line) ?? [];
        if (service && address) endpoints.push(`${service}Endpoint=${address}/devstoreaccount1`);
        if (endpoints.length === services.length) resolve(endpoints);
      });
    }
    child.once("error", reject);
    child.once("close", () => reject(new Error(`Azurite did not start: ${lastLine}`)));
  });
}
