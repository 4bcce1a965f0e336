import { TableServiceClient } from "@azure/data-tables";
import { BlobServiceClient } from "@azure/storage-blob";
import { QueueServiceClient } from "@azure/storage-queue";
import { gunzipSync, gzipSync } from "node:zlib";
import { connectStorage } from "../../lib/storage/connect.js";
import type { Row } from "../../lib/storage/ports.js";
import { readBlobs, readRows } from "../interop/record/raw-storage.js";
import { fillTable } from "../scan/fill.js";
import { waitFor } from "../support/wait.js";

/** All of a storage account, but for what the service assigns: ETags, timestamps, and a message's id and lease. */
export interface Account {
  tables: { name: string; rows: Row[] }[];
  /** Each body is stored as base64 of this JSON. */
  queues: { name: string; messages: object[] }[];
  containers: { name: string; blobs: { name: string; gzip: boolean; text: string }[] }[];
}

/** A hub as one release left it. `npm run record:format -- CHECKOUT` makes the file. */
export interface Snapshot extends Account {
  format: number;
  commit: string;
  recordedTime: string;
  /** What that release's API answered with. */
  ids: Record<"finishedRewind" | "auditScan" | "bulkRewind", string>;
  /** The history of the instance `undone`, from before its rewind. */
  beforeRewind: Row[];
}

export const snapshotFile = (format: number) => new URL(`format-${format}.json`, import.meta.url);

/** The flag that starts a Node process at that time. */
export const clockAt = (start: Date) =>
  `--import=${new URL(`clock.mjs?start=${start.toISOString()}`, import.meta.url)}`;

/** Reads with the SDKs alone. It takes the messages, and so waits until all of them are visible. */
export async function readAccount(connectionString: string): Promise<Account> {
  const account: Account = { tables: [], queues: [], containers: [] };
  const tables = TableServiceClient.fromConnectionString(connectionString, { allowInsecureConnection: true });
  for await (const { name } of tables.listTables()) {
    account.tables.push({ name: name!, rows: await readRows(connectionString, name!) });
  }

  const queues = QueueServiceClient.fromConnectionString(connectionString);
  for await (const { name } of queues.listQueues()) {
    const queue = queues.getQueueClient(name);
    const messages: object[] = [];
    await waitFor(async () => {
      for (const message of (await queue.receiveMessages({ numberOfMessages: 32 })).receivedMessageItems) {
        messages.push(JSON.parse(Buffer.from(message.messageText, "base64").toString()));
        await queue.deleteMessage(message.messageId, message.popReceipt);
      }
      return (await queue.getProperties()).approximateMessagesCount === 0;
    });
    account.queues.push({ name, messages });
  }

  for await (const { name } of BlobServiceClient.fromConnectionString(connectionString).listContainers()) {
    const blobs = (await readBlobs(connectionString, name)).map(({ name, content }) => {
      const gzip = content[0] === 0x1f && content[1] === 0x8b;
      return { name, gzip, text: (gzip ? gunzipSync(content) : content).toString() };
    });
    account.containers.push({ name, blobs });
  }
  return account;
}

/** Every message is visible at once, as it is when an app has been stopped for longer than any delay. */
export async function restoreAccount(connectionString: string, account: Account): Promise<void> {
  const storage = connectStorage("Storage", { Storage: connectionString });
  for (const { name, rows } of account.tables) await fillTable(storage.table(name), rows);
  for (const { name, messages } of account.queues) {
    await storage.queue(name).create();
    for (const message of messages) await storage.queue(name).send(JSON.stringify(message));
  }
  for (const { name, blobs } of account.containers) {
    const container = storage.container(name);
    await container.create();
    for (const { name, gzip, text } of blobs)
      await container.put(name, gzip ? gzipSync(text) : Buffer.from(text));
  }
}
