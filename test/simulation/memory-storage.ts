import * as checks from "../../lib/storage/checks.js";
import { blobUrl } from "../../lib/storage/azure-container.js";
import { decodeContinuation, encodeContinuation } from "../../lib/storage/continuation.js";
import { MissingResourceError } from "../../lib/storage/errors.js";
import { blobNameOnAzure } from "../../lib/storage/limits.js";
import type { Container, Queue, Storage, Table, TransactionWrite } from "../../lib/storage/ports.js";
import { MemoryQueue, type StoredMessage } from "./memory-queue.js";
import { MemoryTable, SortedMap } from "./memory-table.js";

/** One request to storage. */
export interface Call {
  readonly service: "table" | "queue" | "blob";
  /** The table, queue or container. */
  readonly resource: string;
  /** The port's method. */
  readonly method: string;
  readonly changes: boolean;
  /** The partition key, the blob's name or the message's text, if the call has one. */
  readonly subject?: string;
  readonly writes?: readonly TransactionWrite[];
}

/** What lies between a caller and the store. */
export interface Network {
  /** `apply` does the request, and may be called any number of times. */
  carry<T>(call: Call, apply: () => T): Promise<T>;
  /** How many entries the next page may hold, if it is to end early. */
  shortPage(): number | undefined;
}

const perfect: Network = { carry: async (_, apply) => apply(), shortPage: () => undefined };

/** A storage account in memory. It passes the same contract tests as Azurite. */
export class MemoryStore {
  readonly queues = new Map<string, MemoryQueue>();
  private readonly tables = new Map<string, MemoryTable>();
  private readonly containers = new Map<string, SortedMap<{ content: Uint8Array; modifiedAt: Date }>>();
  onMessage?: (queue: MemoryQueue, message: StoredMessage) => void;

  constructor(private readonly now: () => number) {}

  connect(network = perfect): Storage {
    return {
      account: "memory",
      table: (name) => this.table(name, network),
      queue: (name) => this.queue(name, network),
      container: (name) => this.container(name, network),
    };
  }

  createQueue(name: string): MemoryQueue {
    const queue: MemoryQueue =
      this.queues.get(name) ?? new MemoryQueue(name, this.now, (message) => this.onMessage?.(queue, message));
    this.queues.set(name, queue);
    return queue;
  }

  private table(name: string, network: Network): Table {
    checks.checkTableName(name);
    const key = name.toLowerCase();
    const call = (method: string, changes: boolean, subject?: string, writes?: readonly TransactionWrite[]) =>
      ({ service: "table", resource: name, method, changes, subject, writes }) as const;
    const table = () => this.tables.get(key) ?? missing(`table ${name}`);
    const commit = (method: string, writes: readonly TransactionWrite[]) =>
      network.carry(call(method, true, writes[0]!.row.partitionKey, writes), () =>
        table().transact(writes, this.now()),
      );
    return {
      name,
      create: () =>
        network.carry(call("create", true), () => {
          if (!this.tables.has(key)) this.tables.set(key, new MemoryTable(name));
        }),
      get: async (partitionKey, rowKey) => {
        checks.checkKeys({ partitionKey, rowKey });
        return network.carry(call("get", false, partitionKey), () => table().get({ partitionKey, rowKey }));
      },
      query: async (query) => {
        checks.checkQuery(query);
        return network.carry(call("query", false), () => table().query(query, network.shortPage()));
      },
      write: async (write) => {
        checks.checkWrite(write);
        return (await commit("write", [write]))[0]!;
      },
      transact: async (writes) => {
        checks.checkTransaction(writes);
        return writes.length === 0 ? [] : commit("transact", writes);
      },
      delete: async (keys, etag) => {
        checks.checkKeys(keys);
        if (etag !== undefined) checks.checkEtag(etag);
        const writes = [{ kind: "delete", row: keys }] as const;
        return network.carry(call("delete", true, keys.partitionKey, writes), () =>
          table().delete(keys, etag),
        );
      },
    };
  }

  private queue(name: string, network: Network): Queue {
    checks.checkLowerCaseName("queue", name);
    const call = (method: string, changes: boolean, subject?: string) =>
      ({ service: "queue", resource: name, method, changes, subject }) as const;
    const queue = () => this.queues.get(name) ?? missing(`queue ${name}`);
    return {
      name,
      create: () => network.carry(call("create", true), () => void this.createQueue(name)),
      send: async (text, delaySeconds = 0) => {
        const [body, seconds] = [checks.messageBody(text), checks.queueSeconds(delaySeconds)];
        await network.carry(call("send", true, text), () => queue().put(body, seconds));
      },
      sendLeased: async (text, leaseSeconds) => {
        const [body, seconds] = [checks.messageBody(text), checks.queueSeconds(leaseSeconds, 1)];
        return network.carry(call("send", true, text), () => queue().put(body, seconds));
      },
      sendBody: async (body) => {
        checks.checkMessageBody(body);
        await network.carry(call("sendBody", true, body), () => queue().put(body));
      },
      approximateCount: () => network.carry(call("approximateCount", false), () => queue().messages.size),
      peek: async (most) => {
        checks.checkBatchSize(most);
        return network.carry(call("peek", false), () =>
          queue()
            .visible(most)
            .map((message) => ({ ...message })),
        );
      },
      receive: async (most, leaseSeconds) => {
        checks.checkBatchSize(most);
        return network.carry(call("receive", true), () =>
          queue()
            .visible(most)
            .map((message) => queue().lease(message, checks.queueSeconds(leaseSeconds, 1))),
        );
      },
      hide: (lease, seconds) =>
        network.carry(call("hide", true), () => queue().hide(lease, checks.queueSeconds(seconds))),
      delete: (lease) => network.carry(call("delete", true), () => queue().delete(lease)),
    };
  }

  private container(name: string, network: Network): Container {
    checks.checkLowerCaseName("container", name);
    const call = (method: string, changes: boolean, subject?: string) =>
      ({ service: "blob", resource: name, method, changes, subject }) as const;
    const blobs = () => this.containers.get(name) ?? this.containers.set(name, new SortedMap()).get(name)!;
    async function onBlob<T>(
      method: string,
      changes: boolean,
      blob: string,
      apply: (key: string) => T,
    ): Promise<T> {
      checks.checkBlobName(blob);
      return network.carry(call(method, changes, blob), () => apply(blobNameOnAzure(blob)));
    }
    return {
      name,
      create: () => network.carry(call("create", true), () => void blobs()),
      url: (blob) => blobUrl("https://memory.invalid", name, blob),
      put: (blob, content) =>
        onBlob("put", true, blob, (key) => {
          blobs().set(key, { content: Buffer.from(content), modifiedAt: new Date(this.now()) });
        }),
      get: (blob) => onBlob("get", false, blob, (key) => blobs().get(key)?.content),
      exists: (blob) => onBlob("exists", false, blob, (key) => blobs().get(key) !== undefined),
      delete: (blob) => onBlob("delete", true, blob, (key) => blobs().delete(key)),
      list: async (prefix, continuation) => {
        const [from = prefix] = continuation === undefined ? [] : decodeContinuation(continuation, 1);
        return network.carry(call("list", false, prefix), () => {
          const names = blobs().keys.filter((blob) => blob >= from && blob.startsWith(prefix));
          const most = network.shortPage() ?? 5000;
          const page = names.slice(0, most).map((blob) => {
            const { content, modifiedAt } = blobs().get(blob)!;
            return { name: blob, bytes: content.length, modifiedAt, leased: false };
          });
          const next = names[most];
          return next === undefined
            ? { blobs: page }
            : { blobs: page, continuation: encodeContinuation([next]) };
        });
      },
    };
  }
}

function missing(resource: string): never {
  throw new MissingResourceError(resource);
}
