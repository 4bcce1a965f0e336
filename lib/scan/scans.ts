import { LRUCache } from "lru-cache";
import type { Page } from "../api/replies/common.js";
import type { ScanStatus } from "../api/replies/scans.js";
import { forAll } from "../util/concurrency.js";
import { conflict, isTransient, messageOf, RespoolError } from "../util/errors.js";
import { derivedId, type Runtime } from "../util/runtime.js";
import { poisonQueueName } from "../storage/poison-queue.js";
import type { Storage } from "../storage/ports.js";
import { unlessLost } from "../storage/errors.js";
import { Catalog } from "./ledger/catalog.js";
import { CombinedResults } from "./ledger/combined-results.js";
import { itemJson, type OpenScan } from "./steps/step-context.js";
import type { SystemDriver, TableAccess } from "./drivers/driver.js";
import { Ledger, type LedgerStore } from "./ledger/ledger.js";
import { parseScanMessage, queueLength, scanIdPattern, ScanQueue } from "./lanes/scan-queue.js";
import { totalOf, type Head, type LedgerView } from "./ledger/model.js";
import { Quotas } from "./ledger/quotas.js";
import { readResults } from "./ledger/results.js";
import { LaneRunner } from "./lanes/lane-runner.js";
import { planStart } from "./start.js";
import { describeScan } from "./status.js";
import { newStep } from "./steps/run-step.js";
import { TableScans } from "./drivers/table-scans.js";
import type { Paging, ScanRequest, StartOptions, SystemScanRequest } from "./types.js";
import type { DriverRegistry } from "./drivers/driver-registry.js";
import { Maintenance } from "./maintenance.js";

const failuresShown = 10;

export interface ScansOptions {
  readonly runtime: Runtime;
  /** The account of the queue and the ledgers. */
  readonly storage: Storage;
  readonly names: { readonly queue: string; readonly table: string; readonly container: string };
  readonly access: TableAccess;
  readonly drivers: DriverRegistry;
  /** How many messages of the scan queue are parked. Those still in its `-poison` queue are counted here. */
  countParked(): Promise<number>;
}

export function scanRunning(id: string): RespoolError {
  return conflict("scan-running", `Scan ${id} has not ended.`, "Wait for its end, or cancel it.");
}

/** The scan service. It holds nothing but caches, so any number of processes can share its storage. */
export class Scans {
  private readonly store: LedgerStore;
  private readonly catalog: Catalog;
  private readonly queue: ScanQueue;
  private readonly tables: TableScans;
  private readonly systemDrivers = new Map<string, SystemDriver>();
  private readonly combined = new CombinedResults();
  private readonly opened = new LRUCache<string, OpenScan>({ max: 16 });

  constructor(private readonly options: ScansOptions) {
    const { runtime, storage, names } = options;
    this.store = {
      runtime,
      table: storage.table(names.table),
      container: storage.container(names.container),
    };
    this.catalog = new Catalog(this.store.table);
    this.queue = new ScanQueue(runtime, storage.queue(names.queue));
    this.tables = new TableScans(options.access, options.drivers);
  }

  /** Every process must register the same drivers before it handles a message. */
  register<Item, Parameters>(driver: SystemDriver<Item, Parameters>): void {
    this.systemDrivers.set(driver.name, driver);
  }

  async prepare(): Promise<void> {
    await Promise.all([this.store.table.create(), this.queue.queue.create()]);
  }

  /** `request` has been through `scanRequestSchema`. */
  async start(request: ScanRequest, { id }: Pick<StartOptions, "id"> = {}): Promise<ScanStatus> {
    itemJson(request.parameters, "parameters");
    return (await this.create(id, request, false, () => this.tables.admit(request))).scan;
  }

  async startSystem(
    request: SystemScanRequest,
    { id, sameAs = request }: StartOptions = {},
  ): Promise<ScanStatus> {
    return (await this.create(id, sameAs, true, () => this.admit(request))).scan;
  }

  /** Starts nothing while the last scan under `key` is going, and gives that one instead. */
  async startExclusive(
    key: string,
    request: SystemScanRequest,
  ): Promise<{ started: boolean; scan: ScanStatus }> {
    for (;;) {
      const latest = await this.catalog.latest(key);
      const view = latest && (await this.ledger(latest.id).view());
      if (view?.head.state === "running") return { started: false, scan: await this.status(view.head.id) };
      // Concurrent callers derive the same id, so the ledger's first transaction picks the winner.
      const next = await this.create(derivedId(key, latest?.id ?? ""), key, true, () => this.admit(request));
      await unlessLost(this.catalog.setLatest(key, next.scan.id, latest?.etag));
      if (next.started) return next;
    }
  }

  async status(id: string): Promise<ScanStatus> {
    const view = await this.view(id);
    const queue = await this.queueState();
    // A scan that ended between the two reads has an empty queue too, and is not stalled.
    const mayHaveEnded = view.head.state === "running" && queue.approximateMessages === 0;
    return this.describe(mayHaveEnded ? await this.view(id) : view, queue);
  }

  /** What a system scan was started with. */
  async parametersOf(id: string): Promise<unknown> {
    return this.ledger(id).get((await this.view(id)).head.parameters);
  }

  /** Newest first. */
  async list({ top = 100, continuationToken }: Paging = {}): Promise<Page<"scans", ScanStatus>> {
    const page = await this.catalog.newest(Math.min(top, 100), continuationToken);
    const queue = await this.queueState();
    const scans = await forAll(page.entries, async ({ id, createdAt }) => {
      const view = await this.ledger(id).view();
      return view?.head.createdAt === createdAt ? [await this.describe(view, queue)] : [];
    });
    return { scans: scans.flat(), continuationToken: page.continuationToken };
  }

  async results(
    id: string,
    { top = 1000, continuationToken }: Paging = {},
  ): Promise<Page<"results", unknown>> {
    const [view, ledger] = [await this.view(id), this.ledger(id)];
    const combine = view.head.system ? this.systemDrivers.get(view.head.driver)?.combine : undefined;
    return combine
      ? this.combined.page(ledger, view, combine, top, continuationToken)
      : readResults(ledger, top, continuationToken);
  }

  /** Steps that are running finish and are counted; no other starts. A scan that has ended stays as it is. */
  async cancel(id: string): Promise<ScanStatus> {
    const ledger = this.ledger(id);
    for (;;) {
      const { head } = await this.view(id);
      if (head.state !== "running") break;
      const cancelled: Head = { ...head, state: "cancelled", endedAt: this.now() };
      if (await ledger.commit({ head: cancelled, lanes: [] })) await this.finish(ledger);
    }
    return this.status(id);
  }

  /** Opens the failed steps again, and sends a running scan's messages again. A completed one stays as it is. */
  async retry(id: string): Promise<ScanStatus> {
    for (;;) {
      const view = await this.view(id);
      if (view.head.state === "cancelled") {
        throw conflict("scan-cancelled", `Scan ${id} was cancelled.`, "Start a new scan.");
      }
      if (totalOf(view).failed > 0 && !(await this.reopen(view.head))) continue;
      if (view.head.state !== "completed") await this.queue.resend(view, Infinity);
      return this.status(id);
    }
  }

  /** For the queue trigger. `body` is parsed JSON or text. It throws only errors that are not transient. */
  async handle(body: unknown, { dequeueCount }: { readonly dequeueCount: number }): Promise<void> {
    const message = parseScanMessage(body);
    const ledger = this.ledger(message.scan);
    const parts = {
      ledger,
      queue: this.queue,
      open: (head: Head) => this.open(head),
      ended: () => this.finish(ledger),
    };
    await new LaneRunner(parts, message).work(dequeueCount > 1);
  }

  /** For a timer, each minute. */
  async maintain(): Promise<void> {
    const { store, catalog, queue } = this;
    await new Maintenance(store, catalog, queue, (ledger) => this.finish(ledger)).run();
  }

  private async admit(request: SystemScanRequest): Promise<SystemScanRequest> {
    this.systemDriver(request.driver);
    itemJson(request.parameters, "The request");
    if (request.resultsOf !== undefined && (await this.view(request.resultsOf)).head.state === "running") {
      throw scanRunning(request.resultsOf);
    }
    return request;
  }

  private async create(
    id: string = this.store.runtime.newId(),
    sameAs: unknown,
    system: boolean,
    admit: () => Promise<SystemScanRequest>,
  ): Promise<{ started: boolean; scan: ScanStatus }> {
    if (!scanIdPattern.test(id)) throw new RangeError(`"${id}" cannot be a scan's id.`);
    const ledger = this.ledger(id);
    const identity = {
      system,
      fingerprint: derivedId(JSON.stringify([system, sameAs])),
      createdAt: this.now(),
    };
    let started = false;
    if (!(await ledger.head())) {
      try {
        const request = await admit();
        await this.catalog.add({ id, createdAt: identity.createdAt, round: 0 }, identity.createdAt);
        started = (await ledger.commit(await planStart(ledger, request, identity))) !== undefined;
      } catch (error) {
        // A duplicate of this request may have started meanwhile, and filled the copy's destination.
        if (!(await ledger.head())) throw error;
      }
    }
    const head = started ? undefined : (await this.view(id)).head;
    if (head && head.fingerprint !== identity.fingerprint) {
      const message = `Scan ${id} was started by another request under the same Idempotency-Key.`;
      throw conflict("idempotency-key-reused", message, "Use a new key for a new request.");
    }
    if (!head || head.state === "running") await this.queue.requestCheck(id);
    return { started, scan: await this.status(id) };
  }

  private async reopen(head: Head): Promise<boolean> {
    const ledger = this.ledger(head.id);
    const round = head.round + 1;
    const next: Head = { ...head, state: "running", endedAt: undefined, round, opened: head.opened + 1 };
    await this.catalog.add(next, this.now());
    const step = await newStep(ledger, { work: { kind: "retry", round }, dueAt: this.now() });
    return (await ledger.commit({ head: next, lanes: [], open: [step] })) !== undefined;
  }

  /** The catalog's entry goes last, so that the timer repeats this if it is cut short. */
  private async finish(ledger: Ledger): Promise<void> {
    const { log, telemetry } = this.store.runtime;
    const view = await ledger.view();
    if (view?.head.endedAt === undefined) return;
    const status = await this.describe(view, await this.queueState());
    try {
      const { driver, parameters } = await this.open(view.head);
      await driver.ended?.(status, parameters);
    } catch (error) {
      if (isTransient(error)) throw error;
      log.error(`The driver of scan ${ledger.id} could not mark its end: ${messageOf(error)}`);
    }
    const { id, driver, state, rows, requests, steps } = status;
    telemetry.event("respool.scan", { id, driver, state, rows, requests, failedSteps: steps.failed });
    await this.catalog.markEnded(view.head, view.head.endedAt);
  }

  private async open(head: Head): Promise<OpenScan> {
    const key = `${head.id} ${head.createdAt}`;
    if (!this.opened.has(key)) {
      const ledger = this.ledger(head.id);
      const driver = head.system ? this.systemDriver(head.driver) : this.tables.driver(head.driver);
      const parameters = await ledger.get(head.parameters);
      const { maxRequestsPerSecond } = head;
      const scan = { ledger, driver, parameters, maxRequestsPerSecond, quotas: new Quotas(ledger) };
      this.opened.set(key, this.opened.get(key) ?? scan);
    }
    return this.opened.get(key) as OpenScan;
  }

  private systemDriver(name: string): SystemDriver {
    const driver = this.systemDrivers.get(name);
    if (!driver) throw new Error(`This release of Respool has no scan driver "${name}".`);
    return driver;
  }

  private async describe(view: LedgerView, queue: ScanStatus["queue"]): Promise<ScanStatus> {
    const { id, round } = view.head;
    const failed = totalOf(view).failed > 0 ? await this.ledger(id).failed(round + 1, failuresShown) : [];
    const failures = failed.map(({ failure }) => failure);
    return describeScan(view, failures, queue, this.now());
  }

  private async queueState(): Promise<ScanStatus["queue"]> {
    const { storage, names } = this.options;
    const poison = poisonQueueName(names.queue);
    const [approximateMessages, poisoned, parked] = await Promise.all([
      queueLength(this.queue.queue),
      poison === undefined ? 0 : queueLength(storage.queue(poison)),
      this.options.countParked(),
    ]);
    return { approximateMessages, poisoned: poisoned + parked };
  }

  private async view(id: string): Promise<LedgerView> {
    const view = scanIdPattern.test(id) ? await this.ledger(id).view() : undefined;
    if (view) return view;
    const remedy = "Check the id. GET scans lists the scans that are still kept.";
    throw new RespoolError("missing", "unknown-scan", `There is no scan "${id.slice(0, 64)}".`, remedy);
  }

  private ledger(id: string): Ledger {
    return new Ledger(this.store, id);
  }

  private now(): number {
    return this.store.runtime.now().getTime();
  }
}
