import { RespoolError } from "../util/errors.js";
import type { Container, Queue, Storage, Table } from "./ports.js";
import { overrideQueues } from "./override-queues.js";

// The types make each wrapper account for every call, so one added to a port cannot slip through unnoticed.
type Refuse = () => Promise<never>;
type QueueChanges = Omit<Queue, "name" | "approximateCount" | "peek">;

function readOnlyTable(table: Table, refuse: Refuse): Table {
  return {
    name: table.name,
    get: (partitionKey, rowKey) => table.get(partitionKey, rowKey),
    query: (query) => table.query(query),
    create: refuse,
    write: refuse,
    transact: refuse,
    delete: refuse,
  };
}

function readOnlyContainer(container: Container, refuse: Refuse): Container {
  return {
    name: container.name,
    url: (blobName) => container.url(blobName),
    get: (blobName) => container.get(blobName),
    exists: (blobName) => container.exists(blobName),
    list: (prefix, continuation) => container.list(prefix, continuation),
    create: refuse,
    put: refuse,
    delete: refuse,
  };
}

/** Every call that would change something, receiving included, fails with `explain()` before any request. */
export function readOnly(storage: Storage, explain: () => RespoolError): Storage {
  const refuse: Refuse = () => Promise.reject(explain());
  const refused: QueueChanges = {
    create: refuse,
    send: refuse,
    sendLeased: refuse,
    sendBody: refuse,
    receive: refuse,
    hide: refuse,
    delete: refuse,
  };
  return {
    ...overrideQueues(storage, () => refused),
    table: (name) => readOnlyTable(storage.table(name), refuse),
    container: (name) => readOnlyContainer(storage.container(name), refuse),
  };
}

/** For queues that another runtime serves: a receive would hide its messages and use up their deliveries. */
export function withoutReceiving(storage: Storage): Storage {
  return overrideQueues(storage, ({ name }): Omit<QueueChanges, "create" | "send" | "sendBody"> => {
    const refuse: Refuse = () =>
      Promise.reject(
        new RespoolError(
          "forbidden",
          "foreign-queue",
          `Respool never takes messages from queue ${name}, which another runtime serves.`,
          "Leave its messages to the app that runs that hub.",
        ),
      );
    return { sendLeased: refuse, receive: refuse, hide: refuse, delete: refuse };
  });
}
