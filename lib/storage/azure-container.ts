import type { BlockBlobClient, ContainerClient } from "@azure/storage-blob";
import { buffer } from "node:stream/consumers";
import { call, type ServiceError, type CallTarget } from "./azure-call.js";
import { checkBlobName } from "./checks.js";
import { decodeContinuation, encodeContinuation } from "./continuation.js";
import { badContinuation, MissingResourceError } from "./errors.js";
import type { BlobPage, Container } from "./ports.js";

function isMissing({ status }: ServiceError): boolean {
  return status === 404;
}

export function blobUrl(endpoint: string, container: string, blobName: string): string {
  checkBlobName(blobName);
  return `${endpoint}/${container}/${blobName.split("/").map(encodeURIComponent).join("/")}`;
}

export function azureContainer(
  name: string,
  endpoint: string,
  target: CallTarget,
  client: ContainerClient,
): Container {
  function blob(blobName: string): BlockBlobClient {
    checkBlobName(blobName);
    return client.getBlockBlobClient(blobName);
  }

  async function create(): Promise<void> {
    await call(target, (abortSignal) => client.createIfNotExists({ abortSignal }));
  }

  async function page(
    prefix: string,
    marker: string | undefined,
    abortSignal: AbortSignal,
  ): Promise<BlobPage> {
    for await (const reply of client
      .listBlobsFlat({ prefix, abortSignal })
      .byPage({ continuationToken: marker })) {
      const blobs = reply.segment.blobItems.map(({ name, properties }) => ({
        name,
        bytes: properties.contentLength ?? 0,
        modifiedAt: properties.lastModified,
        leased: properties.leaseStatus === "locked",
      }));
      return reply.continuationToken
        ? { blobs, continuation: encodeContinuation([reply.continuationToken]) }
        : { blobs };
    }
    return { blobs: [] };
  }

  return {
    name,
    create,
    url: (blobName) => blobUrl(endpoint, name, blobName),
    async put(blobName, content) {
      const upload = (): Promise<unknown> =>
        call(target, (abortSignal) => blob(blobName).upload(content, content.byteLength, { abortSignal }));
      try {
        await upload();
      } catch (error) {
        if (!(error instanceof MissingResourceError)) throw error;
        await create();
        await upload();
      }
    },
    get: (blobName) =>
      call(
        target,
        async (abortSignal) => {
          const { readableStreamBody } = await blob(blobName).download(0, undefined, { abortSignal });
          return readableStreamBody && buffer(readableStreamBody);
        },
        isMissing,
      ),
    exists: (blobName) => call(target, (abortSignal) => blob(blobName).exists({ abortSignal })),
    async delete(blobName) {
      await call(
        target,
        (abortSignal) => blob(blobName).delete({ abortSignal, deleteSnapshots: "include" }),
        isMissing,
      );
    },
    async list(prefix, continuation) {
      const [marker] = continuation === undefined ? [] : decodeContinuation(continuation, 1);
      const listed = await call(
        target,
        (abortSignal) => page(prefix, marker, abortSignal),
        (refusal) => {
          if (refusal.status === 400 && marker !== undefined) throw badContinuation();
          return isMissing(refusal);
        },
      );
      return listed ?? { blobs: [] };
    },
  };
}
