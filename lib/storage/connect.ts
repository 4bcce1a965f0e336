import { AzureNamedKeyCredential, AzureSASCredential, TableServiceClient } from "@azure/data-tables";
import { BlobServiceClient, StorageSharedKeyCredential as BlobKey } from "@azure/storage-blob";
import { QueueServiceClient, StorageSharedKeyCredential as QueueKey } from "@azure/storage-queue";
import type { QueueClient } from "@azure/storage-queue";
import type { Pipeline } from "@azure/core-rest-pipeline";
import { connectionError, readConnection, type Environment, type Service } from "../settings/connection.js";
import { defaultTimeoutMilliseconds, retries, type CallTarget } from "./azure-call.js";
import { azureContainer } from "./azure-container.js";
import { azureQueue } from "./azure-queue.js";
import { AzureTable } from "./azure-table.js";
import { checkLowerCaseName, checkTableName } from "./checks.js";
import { azureCredential, lazyCredential, type CredentialFactory } from "./identity.js";
import type { Storage } from "./ports.js";

export interface ConnectOptions {
  /** Replaces `@azure/identity`. */
  readonly credential?: CredentialFactory;
  /** For one call with its retries. Blobs, which can be large, get four times as long. */
  readonly timeoutMilliseconds?: number;
}

/** Reads the setting at once, and throws if it is missing or malformed. Makes no request. */
export function connectStorage(setting: string, env: Environment, options: ConnectOptions = {}): Storage {
  const { account, endpoints, access } = readConnection(setting, env);
  const { credential = azureCredential, timeoutMilliseconds = defaultTimeoutMilliseconds } = options;
  const token = access.kind === "identity" ? lazyCredential(setting, access.identity, credential) : undefined;
  const query = access.kind === "sas" ? `?${access.signature}` : "";
  const { tries, ...delays } = retries;
  const retryOptions = { ...delays, maxTries: tries };

  function endpoint(service: Service): string {
    const address = endpoints[service];
    if (address === undefined) throw connectionError(setting, `gives no ${service} endpoint`);
    return address;
  }

  function target(resource: string, patience = 1): CallTarget {
    return { resource, setting, timeoutMilliseconds: patience * timeoutMilliseconds };
  }

  function tablePipeline(): Pipeline {
    const settings = { retryOptions: { ...delays, maxRetries: tries - 1 } };
    const signer =
      token ??
      (access.kind === "key"
        ? new AzureNamedKeyCredential(access.accountName, access.key)
        : new AzureSASCredential(query));
    // The constructor takes any of the three, but declares an overload for each.
    const { pipeline } = new TableServiceClient(endpoint("table"), signer as AzureSASCredential, settings);
    // Bodies are parsed once, by the table.
    pipeline.removePolicy({ phase: "Deserialize" });
    return pipeline;
  }

  let tables: Pipeline | undefined;
  let queues: QueueServiceClient | undefined;
  let blobs: BlobServiceClient | undefined;
  // Every message asks for its queue anew, and the SDK is slow to build a client.
  const queueClients = new Map<string, QueueClient>();
  return {
    account,
    table(name) {
      checkTableName(name);
      return new AzureTable(name, endpoint("table"), target(`table ${name}`), (tables ??= tablePipeline()));
    },
    queue(name) {
      checkLowerCaseName("queue", name);
      queues ??= new QueueServiceClient(
        endpoint("queue") + query,
        access.kind === "key" ? new QueueKey(access.accountName, access.key) : token,
        { retryOptions },
      );
      const client = queueClients.get(name) ?? queues.getQueueClient(name);
      queueClients.set(name, client);
      return azureQueue(name, target(`queue ${name}`), client);
    },
    container(name) {
      checkLowerCaseName("container", name);
      blobs ??= new BlobServiceClient(
        endpoint("blob") + query,
        access.kind === "key" ? new BlobKey(access.accountName, access.key) : token,
        { retryOptions },
      );
      return azureContainer(
        name,
        endpoint("blob"),
        target(`container ${name}`, 4),
        blobs.getContainerClient(name),
      );
    },
  };
}
