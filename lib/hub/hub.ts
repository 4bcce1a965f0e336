import type { Runtime } from "../util/runtime.js";
import type { Storage, Table } from "../storage/ports.js";
import { Histories } from "./tables/histories.js";
import { Instances } from "./tables/instances.js";
import { Inbox } from "./tables/inbox.js";
import { EntityInbox } from "./tables/entity-inbox.js";
import { RequestReceipts } from "./tables/request-receipts.js";
import { ChildIndex } from "./tables/child-index.js";
import { Receipts } from "./tables/receipts.js";
import { PurgeMarks } from "./tables/purge-marks.js";
import { HubQueues } from "./queues/hub-queues.js";
import { BindingQueues } from "./binding-queues.js";
import { hubNames, ownNames, type HubNames } from "./names.js";
import { readPartitionCount } from "./queues/partitions.js";
import { Payloads } from "./payloads.js";

export interface HubOptions {
  readonly runtime: Runtime;
  readonly storage: Storage;
  /** As its tables are named. */
  readonly name: string;
  /** As requests name it. */
  readonly alias: string;
  /** The name of its connection setting. */
  readonly connection: string;
  /** Our engine runs our own hub; the official runtime runs an attached one. */
  readonly kind: "own" | "attached";
  /** For a clear refusal before any work. A read-only hub's `storage` enforces it. */
  readonly writable: boolean;
  /** Our own hub's count. On an attached hub it serves only where the hub's own records do not settle it. */
  readonly partitionCount?: number;
}

const countLifeMilliseconds = 60_000;

/** One task hub in the storage format of DurableTask.AzureStorage. */
export class TaskHub {
  readonly runtime: Runtime;
  readonly storage: Storage;
  readonly name: string;
  readonly alias: string;
  readonly connection: string;
  readonly kind: HubOptions["kind"];
  readonly writable: boolean;
  readonly names: HubNames;
  readonly payloads: Payloads;
  readonly histories: Histories;
  readonly instances: Instances;
  readonly queues: HubQueues;
  // Only our own hub has the tables behind the rest.
  readonly timers: Table;
  readonly inbox: Inbox;
  readonly entityInbox: EntityInbox;
  readonly children: ChildIndex;
  readonly receipts: Receipts;
  readonly requestReceipts: RequestReceipts;
  readonly purgeMarks: PurgeMarks;
  readonly bindingQueues: BindingQueues;
  private readonly givenCount?: number;
  private count?: { readonly value: number; readonly until: number };

  constructor(options: HubOptions) {
    const { runtime, storage, name, partitionCount } = options;
    this.runtime = runtime;
    this.storage = storage;
    this.name = name;
    this.alias = options.alias;
    this.connection = options.connection;
    this.kind = options.kind;
    this.writable = options.writable;
    this.givenCount = partitionCount;
    this.names = hubNames(name);
    this.payloads = new Payloads(storage.container(this.names.payloads), runtime);
    this.histories = new Histories(storage.table(this.names.history), runtime);
    this.instances = new Instances(storage.table(this.names.instances), name, this.payloads);
    const { tables } = ownNames(name);
    this.timers = storage.table(tables.timers);
    this.queues = new HubQueues({
      runtime,
      storage,
      names: this.names,
      payloads: this.payloads,
      partitionCount: () => this.partitionCount(),
      timers: this.kind === "own" ? this.timers : undefined,
    });
    this.inbox = new Inbox(storage.table(tables.inbox), this.queues, this.payloads, runtime);
    this.entityInbox = new EntityInbox(this.inbox, runtime);
    this.children = new ChildIndex(storage.table(tables.children));
    this.receipts = new Receipts(storage.table(tables.receipts), runtime);
    this.requestReceipts = new RequestReceipts(this.receipts);
    this.purgeMarks = new PurgeMarks(this.receipts, runtime);
    this.bindingQueues = new BindingQueues(storage, storage.table(tables.bindings));
  }

  async partitionCount(): Promise<number> {
    if (this.kind === "own" && this.givenCount !== undefined) return this.givenCount;
    const now = this.runtime.now();
    if (!this.count || this.count.until < now.getTime()) {
      const value = await readPartitionCount(this.storage, this.name, now, this.givenCount);
      this.count = { value, until: now.getTime() + countLifeMilliseconds };
    }
    return this.count.value;
  }

  /** The control queues, then the activity queue. */
  async queueNames(): Promise<string[]> {
    const control = Array.from({ length: await this.partitionCount() }, (_, n) => this.names.control(n));
    return [...control, this.names.activities];
  }
}
