// One hub goes from the official runtime to Respool and back.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { hasRows } from "../../../lib/storage/rows.js";
import { Api, ok } from "../../support/api.js";
import { startAzurite, type TestStorage } from "../../support/azurite.js";
import { startHost, type TestHost } from "../../support/host.js";
import { startStorageProxy, type StorageProxy } from "../../support/storage-proxy.js";
import { waitFor } from "../../support/wait.js";
import { openHub } from "../hubs.js";
import { startPeer, type Peer } from "../peer/peer.js";
import { idleCases, midRunCases, type HandoverCase, type Side } from "./handover-cases.js";
import { atGate, becomes, entityKinds, gate, get, idOf, outputOf, post, storedAt } from "./steps.js";

let storage: TestStorage;
let proxy: StorageProxy;
beforeAll(async () => {
  storage = await startAzurite();
  proxy = await startStorageProxy(storage.connectionString);
});
afterAll(async () => {
  await proxy?.stop();
  await storage?.stop();
});

/** The official worker's requests are still on their queue at the handover, and then come late, twice and reversed. */
const overtaken: HandoverCase = async ({ hub, peer, start }, id) => {
  const queue = await hub.queues.controlQueueOf(idOf(id));
  let sender = id;
  while ((await hub.queues.controlQueueOf(sender)).name === queue.name) sender += "1";
  const polls = proxy.hold({ poll: true, resource: queue.name }, { times: Infinity });
  await polls.reached();
  await start(sender, [post(id, 1), post(id, 2), post(id, 3), gate, post(id, 4), get(id)]);
  await atGate(peer, sender);
  const messages = await queue.receive(32, 60);
  for (const message of messages) await queue.delete(message);
  polls.release();
  const placeOf = (body: string) => JSON.parse(atob(body)).SequenceNumber;
  const bodies = messages.map(({ body }) => body).sort((a, b) => placeOf(b) - placeOf(a));
  expect(bodies).toHaveLength(3);

  return async (second) => {
    const buffered = async () => (await storedAt(hub, id)).sorter?.ReceivedFromInstance?.[sender]?.Buffered;
    await second.openGate(sender);
    for (const [n, body] of bodies.entries()) {
      await waitFor(async () => expect(Object.keys((await buffered())!)).toHaveLength(2 + n));
      await Promise.all([queue.sendBody(body), queue.sendBody(body)]);
    }
    expect((await outputOf(peer, sender))![5]).toEqual([1, 2, 3, 4]);
    await queue.sendBody(bodies[0]!);
    await waitFor(async () => (await queue.approximateCount()) === 0);
    await second.signal(id, "push", 5);
    await becomes(hub, id, [1, 2, 3, 4, 5]);
  };
};

describe.for(entityKinds)("entities of the %s runtime", (kind) => {
  const name = `Moved${kind}`;
  let peer: Peer;
  let hub: TaskHub;
  let host: TestHost | undefined;
  beforeAll(async () => {
    // Plain JSON messages would reach our engine too, but a minute late.
    const queues = /QueueEndpoint=[^;]+/;
    const connectionString = storage.connectionString.replace(
      queues,
      queues.exec(proxy.connectionString)![0],
    );
    peer = await startPeer(kind, { connectionString, hub: name, base64Messages: true, worker: false });
    hub = openHub(storage.connectionString, name);
  });
  afterAll(() => Promise.all([peer?.kill(), host?.kill()]));

  /** A stopped engine leaves the messages that it had in hand hidden for minutes. */
  async function atRest(): Promise<void> {
    const names = await hub.queueNames();
    await waitFor(async () => {
      const counts = await Promise.all(names.map((each) => hub.storage.queue(each).approximateCount()));
      return counts.every((count) => count === 0) && !(host && (await hasRows(hub.inbox.table, {})));
    });
  }

  async function official(): Promise<Side> {
    await atRest();
    await host?.stop();
    host = undefined;
    await peer.startWorker();
    return {
      ...{ peer, hub, rollsBack: kind !== "javascript" },
      start: (id, steps) => peer.start("Order", { steps }, { id }),
      openGate: (id) => peer.raise(id, "Go"),
      signal: (key, op, input) => peer.signal(key, op, input),
    };
  }

  async function ours(): Promise<Side> {
    await atRest();
    await peer.stopWorker();
    const app = "test/interop/javascript/on-respool.js";
    const api = new Api((host ??= await startHost({ storage, app, env: { RESPOOL_HUB: name } })));
    return {
      ...{ peer, hub, rollsBack: false },
      start: (id, steps) => api.start("Order", { steps }, id),
      openGate: (id) => api.raise(id, "Go", null),
      signal: (key, op, input) => ok(api.post(`entities/counter/${key}`, input, { op })),
    };
  }

  const allCases = { ...idleCases, ...midRunCases };
  describe.for([
    ["to Respool", official, ours, allCases, { "requests that are on their way": overtaken }],
    // The isolated SDK derives other request ids than the extension, so it cannot replay a JavaScript app's calls.
    ["from Respool", ours, official, kind === "isolated" ? idleCases : allCases, {}],
  ] as const)("%s", ([direction, takeFirst, takeSecond, cases, alone]) => {
    const endings = new Map<string, Awaited<ReturnType<HandoverCase>>>();
    let second: Side;
    beforeAll(async () => {
      const first = await takeFirst();
      const begin = async ([title, handover]: [string, HandoverCase]) =>
        endings.set(title, await handover(first, `${direction} ${title}`.replaceAll(/\W+/g, "-")));
      for (const each of Object.entries<HandoverCase>(alone)) await begin(each);
      await Promise.all(Object.entries(cases).map(begin));
      second = await takeSecond();
    });

    test.concurrent.for(Object.keys({ ...alone, ...cases }))("%s", (title) => endings.get(title)!(second));
  });
});
