import type { IncomingMessage } from "node:http";

export type Service = "blob" | "queue" | "table";

/** One HTTP request that passed the storage proxy. */
export class StorageRequest {
  readonly method: string;
  /** As sent, with the query and without the account: `/orders/messages?numofmessages=32`. */
  readonly path: string;
  /** The table, queue or container. For a transaction too, whose path is only `/$batch`. */
  readonly resource: string;
  /** A queue receive. It leases what it gets, but does not count as a write. */
  readonly poll: boolean;
  /** Anything but GET and HEAD, whether or not it succeeded. */
  readonly writes: boolean;
  /** A receive that got nothing. Known once storage has answered, as is `status`. */
  emptyPoll = false;
  /** A table write that lost a race. A transaction says so inside its 202. */
  conflict = false;
  status: number | undefined;
  /** How long the proxy really held it for its latency, and how long Azurite then took. */
  addedMs = 0;
  azuriteMs = 0;

  constructor(
    readonly service: Service,
    incoming: IncomingMessage,
    private bytes: Buffer,
  ) {
    this.method = incoming.method!;
    this.path = incoming.url!.replace(/^\/[^/?]*/, "");
    this.resource = resourceOf(service, this.path, bytes);
    this.writes = this.method !== "GET" && this.method !== "HEAD";
    this.poll = service === "queue" && !this.writes && /\/messages(?!.*peekonly=true)/i.test(this.path);
  }

  get body(): string {
    return this.bytes.toString();
  }

  /** The decoded text of a queue message that is being sent, or else "". */
  get message(): string {
    return Buffer.from(/<MessageText>(.*)<\/MessageText>/.exec(this.body)?.[1] ?? "", "base64").toString();
  }

  noteAnswer(status: number, body: Buffer): void {
    this.status = status;
    const inTransaction = /^HTTP\/1\.1 4(09|12)/m.test(body.toString("latin1", 0, 1024));
    this.conflict = this.service === "table" && (status === 409 || status === 412 || inTransaction);
    this.emptyPoll = this.poll && !body.includes("<MessageId>");
  }

  forgetBody(): void {
    this.bytes = noBytes;
  }
}

const noBytes = Buffer.alloc(0);

function resourceOf(service: Service, path: string, body: Buffer): string {
  const first = /^\/([^/?(]*)/.exec(path)?.[1] ?? "";
  if (service !== "table" || (first !== "$batch" && first !== "Tables")) return first;
  const named = /^[A-Z]+ http:\/\/[^/]+\/[^/]+\/(\w+)|"TableName":"(\w+)"|^\/Tables\('(\w+)/m;
  const match = named.exec(`${path}\n${body.toString("latin1", 0, 2048)}`);
  return match?.[1] ?? match?.[2] ?? match?.[3] ?? first;
}
