import { resolve } from "node:path";
import { settingIn } from "../settings/connection.js";
import { ownConnection } from "../settings/setting-lists.js";
import type { Runtime } from "../util/runtime.js";
import { connectStorage } from "../storage/connect.js";
import { MissingResourceError } from "../storage/errors.js";
import type { Storage } from "../storage/ports.js";
import { attachedConnection, attachHubs, checkHubExists } from "./attach.js";
import type { Azurite } from "./azurite/azurite-process.js";
import { startEmbeddedStorage } from "./azurite/embedded-storage.js";
import { readHostConfig } from "./config/host-json.js";
import { HttpListener } from "./triggers/http-listener.js";
import type { Listener } from "./triggers/listener.js";
import { findAppFile, loadApp } from "./invocation/load-app.js";
import { cannotStart, inDetail, oneLine } from "./log.js";
import { QueueListener } from "./triggers/queue-listener.js";
import { blobBinding } from "./bindings/blobs.js";
import { queueBinding } from "./bindings/queues.js";
import { unservedBindings, withBindings } from "./bindings/serve-bindings.js";
import { tableBinding } from "./bindings/tables.js";
import { hasConnection, readLocalSettings } from "./config/app-settings.js";
import { listenToTimer } from "./triggers/timer-listener.js";
import { readTriggers } from "./triggers/read-triggers.js";
import { Invoker } from "./invocation/invoker.js";

export interface HostOptions {
  readonly app?: string;
  readonly port: number;
  readonly key?: string;
  readonly leaseSeconds: number;
  /** Hubs of the account in RESPOOL_CONNECTION, as a list. */
  readonly attach?: string;
  readonly writable?: boolean;
}

/** How long each step of stopping may take. */
const graceMs = 5_000;
const storageAnswerMs = 20_000;

/** The local Functions host. It takes over its process: the environment, `require` and the app's modules. */
export class Host {
  private readonly listeners: Listener[] = [];
  private readonly accounts = new Map<string, Storage>();
  private azurite: Azurite | undefined;
  private startedInvoker: Invoker | undefined;
  private stopping = false;

  constructor(
    private readonly options: HostOptions,
    private readonly runtime: Runtime,
    /** Called when the running host cannot go on. */
    private readonly onFatal: (error: unknown) => void,
  ) {}

  /** Gives the base address of the routes. */
  async start(): Promise<string> {
    const { options, runtime, onFatal } = this;
    for (const [name, value] of Object.entries(readLocalSettings(resolve("local.settings.json")))) {
      process.env[name] ??= value;
    }
    const { attach, writable = false } = options;
    const attached = attach === undefined ? [] : attachHubs(attach, writable, process.env);
    const config = readHostConfig(process.cwd(), process.env);
    const appFile = options.app === undefined ? undefined : findAppFile(options.app);
    const http = new HttpListener(runtime.log);
    const port = await http.listen(options.port);
    this.listeners.push(http);
    process.env.WEBSITE_HOSTNAME ??= `127.0.0.1:${port}`;

    if (!hasConnection(ownConnection, process.env)) await this.embedStorage();
    await this.connect(ownConnection);
    for (const hub of attached) {
      await this.connect(attachedConnection);
      await checkHubExists(this.account(attachedConnection), hub);
      runtime.log.info(
        `Attached: ${hub}, ${writable ? "writable" : "read-only"}. Name it with --hub ${hub}.`,
      );
    }

    const invoker = new Invoker(runtime);
    await loadApp(appFile);
    const registrations = await invoker.start();
    this.startedInvoker = invoker;
    const triggers = readTriggers(registrations, config.routePrefix, process.env);

    // No message is taken until every connection is known to work.
    for (const { connection } of triggers.queues) await this.connect(connection);
    if (this.stopping) throw new Error("The host was stopped while it started.");

    const wake = (queueName: string): void => queues.forEach((listener) => listener.wake(queueName));
    const types = {
      blob: blobBinding,
      queue: queueBinding(config.queues.messageEncoding, wake),
      table: tableBinding,
    };
    const bindings = {
      invoker,
      types: new Map(Object.entries(types)),
      account: (setting: string) => this.account(setting),
      settings: process.env,
      runtime,
    };
    const functions = registrations.map(({ metadata }) => metadata);
    for (const warning of unservedBindings(bindings, functions)) runtime.log.warn(warning);
    const invoke = withBindings(bindings);
    const shared = { options: config.queues, leaseSeconds: options.leaseSeconds, invoke, runtime, onFatal };
    const queues: QueueListener[] = triggers.queues.map(
      (trigger) => new QueueListener({ trigger, storage: this.account(trigger.connection), ...shared }),
    );
    this.listeners.push(...queues, ...triggers.timers.map((timer) => listenToTimer(timer, invoke, runtime)));
    http.serve({ triggers: triggers.http, invoke, key: options.key, maxBodyBytes: config.maxBodyBytes });
    const kept = attached.length > 0 ? "Journal" : "Storage";
    if (this.azurite) runtime.log.info(`${kept}: embedded Azurite, with its data in .respool/`);
    return `http://127.0.0.1:${port}/${config.routePrefix}`.replace(/\/$/, "");
  }

  /** Safe after a failed start too. Storage goes last, since everything before it may still write. */
  async stop(): Promise<void> {
    this.stopping = true;
    await this.withinGrace(this.listeners.map((listener) => listener.drain()));
    await this.withinGrace(this.listeners.map(async (listener) => listener.abandon?.()));
    await this.withinGrace(this.startedInvoker ? [this.startedInvoker.terminate()] : []);
    // Invocations that were given up still run, and would each report that storage has gone.
    console.log = console.info = console.warn = console.error = () => undefined;
    await this.azurite?.stop();
  }

  private async withinGrace(steps: readonly Promise<void>[]): Promise<void> {
    const report = (error: unknown): void => this.runtime.log.error(`While stopping: ${inDetail(error)}`);
    await Promise.race([Promise.all(steps.map((step) => step.catch(report))), this.runtime.sleep(graceMs)]);
  }

  private async embedStorage(): Promise<void> {
    // Another account's hub may be changed only once the journal that can finish or undo the change is safe.
    const durable = settingIn(process.env, "RESPOOL_WRITABLE_HUBS") !== undefined;
    this.azurite = await startEmbeddedStorage(resolve(".respool"), durable, this.runtime);
    void this.azurite.ended.then(() => this.onFatal(new Error("The embedded Azurite has ended.")));
    process.env[ownConnection] = this.azurite.connectionString;
    // The embedded account holds only trial data, so scans may use all its tables.
    process.env.RESPOOL_SCAN_TABLES ??= "*";
    process.env.RESPOOL_COPY_DESTINATIONS ??= "*";
  }

  private account(setting: string): Storage {
    const storage = this.accounts.get(setting) ?? connectStorage(setting, process.env);
    this.accounts.set(setting, storage);
    return storage;
  }

  private async connect(setting: string): Promise<void> {
    if (this.accounts.has(setting)) return;
    const storage = this.account(setting);
    const timeout = this.runtime
      .sleep(storageAnswerMs)
      .then(() => `No answer in ${storageAnswerMs / 1000} s.`);
    const fault = await Promise.race([connectionProblem(storage), timeout]);
    if (fault !== undefined) throw cannotStart(`Cannot use the storage that ${setting} names.`, fault);
  }
}

/** The answer "no such queue" proves that both the address and the credential work. */
async function connectionProblem(storage: Storage): Promise<string | undefined> {
  try {
    await storage.queue("respool-probe").approximateCount();
    return undefined;
  } catch (error) {
    return error instanceof MissingResourceError ? undefined : oneLine(error);
  }
}
