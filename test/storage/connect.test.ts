import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { inspect } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readConnection } from "../../lib/settings/connection.js";
import { RespoolError } from "../../lib/util/errors.js";
import { connectStorage, type ConnectOptions } from "../../lib/storage/connect.js";
import type { Storage } from "../../lib/storage/ports.js";
import { readOnly, withoutReceiving } from "../../lib/storage/read-only.js";
import { MemoryStore } from "../simulation/memory-storage.js";

const key = Buffer.from("a very secret key").toString("base64");
const row = { partitionKey: "p", rowKey: "r", cells: {} };

const calls: [string, (storage: Storage) => Promise<unknown>][] = [
  ["table Rows", (storage) => storage.table("Rows").transact([{ kind: "insert", row }])],
  ["queue work", (storage) => storage.queue("work").send("x")],
  ["container files", (storage) => storage.container("files").get("a")],
];

async function standIn(listener: RequestListener) {
  const seen = { urls: [] as string[], connections: 0 };
  const server = createServer((request, response) => {
    seen.urls.push(request.url ?? "");
    request.resume().on("end", () => listener(request, response));
  });
  server.on("connection", () => seen.connections++).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}/acct`;
  const endpoints = ["Table", "Queue", "Blob"].map((name) => `${name}Endpoint=http://${address}`).join(";");
  const connect = (access = `AccountName=acct;AccountKey=${key}`, options?: ConnectOptions) =>
    connectStorage("Store", { Store: `${access};${endpoints}` }, options);
  return { seen, address, connect };
}

describe("a connection", () => {
  test("is read in any letter case, and names one account however it signs in", () => {
    const byKey = readConnection("Store", { STORE: ` "accountname=Acct ; ACCOUNTKEY=${key};" ` });
    expect(byKey.endpoints.table).toBe("https://acct.table.core.windows.net");
    expect(byKey.access).toEqual({ kind: "key", accountName: "acct", key });
    const others = [
      { Store__accountName: "acct" },
      { Store__queueServiceUri: "https://acct.queue.core.windows.net/" },
      { Store: "BlobEndpoint=https://acct.blob.core.windows.net;SharedAccessSignature=sig=x" },
    ];
    for (const env of others) expect(readConnection("Store", env).account).toBe(byKey.account);
    expect(readConnection("Store", { Store__accountName: "other" }).account).not.toBe(byKey.account);
    expect(readConnection("Store", { Store: "UseDevelopmentStorage=true" }).endpoints.queue).toBe(
      "http://127.0.0.1:10001/devstoreaccount1",
    );
  });

  test.each([
    [{}, /is not set/],
    [{ Store: key }, /not a connection string/],
    [{ Store: `AccountKey=${key}` }, /no AccountName/],
    [{ Store: `AccountName=acct;AccountKey=${key.slice(1)}` }, /cut short/],
    [{ Store: "@Microsoft.KeyVault(SecretUri=x)" }, /Key Vault/],
    [{ Store__tableServiceUri: `https://acct.invalid/?sig=${key}` }, /plain https address/],
    [{ Store__tableServiceUri: "http://acct.invalid" }, /plain https address/],
    [{ Store__accountName: "acct", Store__credential: key }, /managedidentity/],
  ])("%j is refused without being quoted", (env, cause) => {
    expect(() => readConnection("Store", env)).toThrow(cause);
    expect(() => readConnection("Store", env)).toThrow(
      new RegExp(`^The setting Store (?!.*${key.slice(2, 12)})`),
    );
  });
});

describe.each(calls)("a call to %s", (resource, call) => {
  test.each([
    [503, "storage-unavailable", 3],
    [403, "storage-forbidden", 1],
    [400, "storage-refused", 1],
  ])("turns %i into %s after %i tries, and shows no credential", async (status, code, tries) => {
    const { seen, connect } = await standIn((request, response) =>
      response.writeHead(status).end(request.url),
    );
    const error = await call(connect("SharedAccessSignature=?sv=1&sig=s3cret")).catch((thrown) => thrown);
    expect(error).toMatchObject({ code, message: expect.stringContaining(resource) });
    expect(inspect(error, { depth: null })).not.toContain("s3cret");
    expect(seen.urls).toEqual(Array(tries).fill(expect.stringContaining("sig=s3cret")));
  });

  test("gives up on a server that never answers", async () => {
    const { connect } = await standIn(() => undefined);
    await expect(call(connect(undefined, { timeoutMilliseconds: 50 }))).rejects.toThrow(/no answer in time/);
  });

  test("takes an answer that is cut short for passing trouble", async () => {
    const { connect } = await standIn((_, response) => {
      response.writeHead(200, { "content-length": 1000, etag: "e" }).write("<", () => response.destroy());
    });
    await expect(call(connect())).rejects.toMatchObject({ code: "storage-unavailable" });
  });

  test("keeps its connection open", async () => {
    const { seen, connect } = await standIn((_, response) => response.writeHead(400).end());
    const storage = connect();
    for (let i = 0; i < 5; i++) await expect(call(storage)).rejects.toMatchObject({ kind: "invalid" });
    expect(seen.connections).toBe(1);
  });

  test("makes its identity's credential only when it needs a token, and sends nothing without one", async () => {
    const { seen, address } = await standIn((_, response) => response.end());
    const getToken = vi.fn(() => Promise.reject(new Error("s3cret")));
    const credential = vi.fn(() => ({ getToken }));
    const uris = ["table", "queue", "blob"].map((name) => [`Store__${name}ServiceUri`, `https://${address}`]);
    const env = { ...Object.fromEntries(uris), Store__credential: "ManagedIdentity", Store__clientId: "me" };
    const storage = connectStorage("Store", env, { credential });
    expect(credential).not.toHaveBeenCalled();
    await expect(call(storage)).rejects.toThrow(/its identity got no access token \(Error\)\.$/);
    expect(credential.mock.calls).toEqual([[{ managed: true, clientId: "me" }]]);
    expect(getToken).toHaveBeenCalledWith(["https://storage.azure.com/.default"], expect.anything());
    expect(seen.connections).toBe(0);
  });
});

describe("a guard", () => {
  async function refused(storage: Storage) {
    const ports = {
      table: storage.table("Rows"),
      queue: storage.queue("work"),
      blob: storage.container("files"),
    };
    const names = [];
    for (const [kind, port] of Object.entries(ports)) {
      for (const [name, member] of Object.entries(port)) {
        const outcome = await (async () => member("a", "b"))().catch((error) => error);
        if (outcome?.kind === "forbidden") names.push(`${kind} ${name}`);
      }
    }
    return names.sort().join(", ");
  }
  const store = () => new MemoryStore(() => 0).connect();

  test("against changes refuses every one, and no read", async () => {
    expect(await refused(readOnly(store(), () => new RespoolError("forbidden", "no", "No.", "")))).toBe(
      "blob create, blob delete, blob put, " +
        "queue create, queue delete, queue hide, queue receive, queue send, queue sendBody, queue sendLeased, " +
        "table create, table delete, table transact, table write",
    );
  });

  test("against receiving refuses only what touches another's messages", async () => {
    expect(await refused(withoutReceiving(store()))).toBe(
      "queue delete, queue hide, queue receive, queue sendLeased",
    );
  });
});
