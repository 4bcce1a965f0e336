import {
  createDefaultHttpClient,
  createHttpHeaders,
  createPipelineRequest,
  type Pipeline,
  type PipelineResponse,
} from "@azure/core-rest-pipeline";
import { randomUUID } from "node:crypto";
import type { RespoolError } from "../util/errors.js";
import { call, errorFor, type CallTarget } from "./azure-call.js";
import { checkEtag, checkKeys, checkQuery, checkTransaction, checkWrite } from "./checks.js";
import { decodeContinuation, encodeContinuation } from "./continuation.js";
import { badContinuation, StorageUnavailableError, WriteConflictError } from "./errors.js";
import { filterText } from "./filter.js";
import type { Page, Query, RowKeys, StoredRow, Table, TransactionWrite, Write } from "./ports.js";
import * as wire from "./table-wire.js";

const httpClient = createDefaultHttpClient();
const conflictCodes = ["EntityAlreadyExists", "UpdateConditionNotSatisfied", "ConditionNotMet"];

function isMissingRow(status: number, body: string): boolean {
  return status === 404 && ["ResourceNotFound", "EntityNotFound"].includes(wire.errorCodeIn(body) ?? "");
}

function textOf(response: PipelineResponse): string {
  return response.bodyAsText ?? "";
}

/** Sends its own bodies through the SDK's pipeline, which signs, retries and keeps connections open. */
export class AzureTable implements Table {
  readonly #pipeline: Pipeline;

  constructor(
    readonly name: string,
    private readonly endpoint: string,
    private readonly target: CallTarget,
    pipeline: Pipeline,
  ) {
    this.#pipeline = pipeline;
  }

  async create(): Promise<void> {
    const body = JSON.stringify({ TableName: this.name });
    const response = await this.send({ method: "POST", path: "Tables", headers: wire.insertHeaders, body });
    if (wire.errorCodeIn(textOf(response)) !== "TableAlreadyExists") this.expectSuccess(response);
  }

  async get(partitionKey: string, rowKey: string): Promise<StoredRow | undefined> {
    checkKeys({ partitionKey, rowKey });
    const path = wire.rowPath(this.name, { partitionKey, rowKey });
    const response = await this.send({ method: "GET", path, headers: wire.jsonHeaders });
    if (isMissingRow(response.status, textOf(response))) return undefined;
    return wire.rowOf(this.jsonIn(response) as wire.Entity);
  }

  /** `filter` is OData that takes the place of `where`. Only an app's own table binding comes with one. */
  async query(query: Query, filter?: string): Promise<Page> {
    checkQuery(query);
    const { where = [], select, top, continuation } = query;
    const next = continuation === undefined ? [] : decodeContinuation(continuation, 2);
    const parameters = Object.entries({
      $filter: (filter ?? filterText(where)) || undefined,
      $select: select && [...new Set(["PartitionKey", "RowKey", "Timestamp", ...select])].join(","),
      $top: top,
      NextPartitionKey: next[0],
      NextRowKey: next[1] === "" ? undefined : next[1],
    }).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${encodeURIComponent(value)}`));
    const path = `${this.name}()${parameters.length > 0 ? "?" : ""}${parameters.join("&")}`;

    const response = await this.send({ method: "GET", path, headers: wire.jsonHeaders });
    if (response.status === 400 && continuation !== undefined) throw badContinuation();
    const rows = (this.jsonIn(response) as { value: wire.Entity[] }).value.map(wire.rowOf);
    const keys = ["PartitionKey", "RowKey"].map(
      (key) => response.headers.get(`x-ms-continuation-Next${key}`) ?? "",
    );
    return keys.some((key) => key !== "") ? { rows, continuation: encodeContinuation(keys) } : { rows };
  }

  async write(write: Write): Promise<string> {
    checkWrite(write);
    const response = await this.send(wire.writeRequest(this.name, write));
    this.expectSuccess(response);
    return response.headers.get("ETag") ?? "";
  }

  async transact(writes: readonly TransactionWrite[]): Promise<string[]> {
    if (writes.length === 0) return [];
    checkTransaction(writes);
    const requests = writes.map((write) => wire.writeRequest(this.name, write));
    const response = await this.send(wire.batchRequest(this.endpoint, requests, randomUUID()));
    this.expectSuccess(response);
    const replies = wire.batchReplies(textOf(response));
    const refusal = replies.find(({ status }) => status >= 300);
    if (refusal) throw this.errorFor(refusal.status, refusal.text);
    if (replies.length !== writes.length) throw this.unreadable();
    return replies.map(({ etag }) => etag);
  }

  async delete(keys: RowKeys, etag?: string): Promise<void> {
    checkKeys(keys);
    if (etag !== undefined) checkEtag(etag);
    const response = await this.send(wire.deleteRequest(this.name, keys, etag));
    if (!isMissingRow(response.status, textOf(response))) this.expectSuccess(response);
  }

  private send({ method, path, headers, body }: wire.TableRequest): Promise<PipelineResponse> {
    return call(this.target, (abortSignal) => {
      const request = createPipelineRequest({
        url: `${this.endpoint}/${path}`,
        method,
        headers: createHttpHeaders({ ...headers, "x-ms-version": "2019-02-02" }),
        body,
        abortSignal,
        allowInsecureConnection: this.endpoint.startsWith("http:"),
      });
      return this.#pipeline.sendRequest(httpClient, request);
    });
  }

  private expectSuccess(response: PipelineResponse): void {
    if (response.status >= 300) throw this.errorFor(response.status, textOf(response));
  }

  private jsonIn(response: PipelineResponse): unknown {
    this.expectSuccess(response);
    try {
      return wire.parseEntities(textOf(response));
    } catch {
      throw this.unreadable();
    }
  }

  private unreadable(): RespoolError {
    return new StorageUnavailableError(this.target.resource, "its answer was cut short or unreadable");
  }

  private errorFor(status: number, body: string): RespoolError {
    const code = wire.errorCodeIn(body);
    const lost = status === 412 || conflictCodes.includes(code ?? "") || isMissingRow(status, body);
    return lost ? new WriteConflictError(this.target.resource) : errorFor(this.target, { status, code });
  }
}
