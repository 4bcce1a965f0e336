import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { largeText } from "../../recorded/recording.js";
import { Api, instance, ok } from "../../support/api.js";
import { startAzurite, type TestStorage } from "../../support/azurite.js";
import { failToStartHost, startHost } from "../../support/host.js";
import { waitFor } from "../../support/wait.js";
import { expectAgreement } from "../agreement.js";
import { openHub } from "../hubs.js";
import { peerKinds, startPeer, type Peer } from "../peer/peer.js";
import type { Json, Step } from "../peer/program.js";

let storage: TestStorage;
beforeAll(async () => void (storage = await startAzurite()));
afterAll(() => storage.stop());

const hostOn = (hub: string) => ({
  storage,
  app: "test/interop/javascript/on-respool.js",
  env: { RESPOOL_HUB: hub },
});
const day = 86_400_000;
const failing = { call: "Z", input: { fail: "Z is down" } } as const;

describe("the official clients read what our engine wrote", () => {
  let api: Api;
  let peers: Peer[] = [];
  beforeAll(async () => {
    api = new Api(await startHost(hostOn("Ours")));
    const settings = { connectionString: storage.connectionString, hub: "Ours", worker: false };
    peers = await Promise.all(peerKinds.map((kind) => startPeer(kind, settings)));
  });
  afterAll(() => Promise.all([api?.host.kill(), ...peers.map((peer) => peer.kill())]));

  const run = (id: string, steps: Step, input?: Json) => api.run("Order", { steps, input }, id);
  const act = (id: string, action: string) =>
    ok(api.post(instance(id, action), undefined, { reason: "why not" }));
  async function wait(id: string, steps: Step = { event: "Go" }) {
    await api.reaches(await api.start("Order", { steps }, id), "Running");
  }

  const kinds: Record<string, [string, (id: string) => Promise<unknown>]> = {
    completed: [
      "Completed",
      (id) => run(id, [{ status: { stage: 1 } }, { call: "A", input: "$input" }], { n: 1.5 }),
    ],
    "failed after retries": ["Failed", (id) => run(id, { ...failing, retry: { attempts: 2 } })],
    "failed in code": ["Failed", (id) => run(id, { fail: "no such order" })],
    "with children": [
      "Completed",
      (id) =>
        run(id, [
          { child: "Child", id: "our child", steps: { call: "A" } },
          { try: { child: "Child", steps: failing }, catch: { timer: 1 } },
        ]),
    ],
    "continued as new": [
      "Completed",
      (id) =>
        run(id, {
          if: { generationBelow: 1 },
          then: [{ call: "A" }, { call: "A" }, { call: "A" }, { continueAsNew: 2 }],
          else: { value: "$input" },
        }),
    ],
    "large values": ["Completed", (id) => run(id, { call: "A", input: "$input" }, largeText)],
    "a large failure": ["Failed", (id) => run(id, { call: "Z", input: { fail: largeText.trim() } })],
    "a wide fan-out": ["Completed", (id) => run(id, { all: Array(120).fill({ call: "A" }) })],
    "café-😀 ^'注文": ["Completed", (id) => run(id, { call: "A" })],
    "waiting for a far timer": ["Running", (id) => wait(id, { timer: day })],
    scheduled: [
      "Pending",
      (id) => api.start("Order", { steps: [] }, id, { startAt: "2099-01-01T00:00:00Z" }),
    ],
    terminated: ["Terminated", (id) => wait(id).then(() => act(id, "terminate"))],
    suspended: ["Suspended", (id) => wait(id).then(() => act(id, "suspend"))],
    "resumed, with an event": [
      "Completed",
      async (id) => {
        await wait(id);
        await act(id, "suspend");
        await api.reaches(id, "Suspended");
        await act(id, "resume");
        await api.raise(id, "Go", largeText);
      },
    ],
    rewound: [
      "Failed",
      async (id) => {
        await run(id, [{ all: [failing, { call: "A" }] }]);
        await api.rewind(id);
      },
    ],
  };

  test.concurrent.for(Object.keys(kinds))("%s", async (id) => {
    const [status, bringAbout] = kinds[id]!;
    await bringAbout(id);
    await api.reaches(id, status);
    for (const peer of peers) {
      await expectAgreement(api, peer, id);
      if (id === "with children") await expectAgreement(api, peer, "our child");
    }
    const condensed = (await peers[1]!.status(id, { showHistory: true }))!.historyEvents ?? [];
    const ours = (await api.status(id, { showHistory: true, showHistoryOutput: true })).historyEvents ?? [];
    const outline = (events) =>
      events.map(({ EventType, FunctionName, Result }) => [EventType, FunctionName, Result]);
    expect(outline(ours)).toEqual(outline(condensed));
  });

  test.concurrent("the official purge removes one of ours, with its blobs", async () => {
    await run("purged", { call: "A", input: "$input" }, largeText);
    expect(await peers[0]!.purge("purged")).toBe(1);
    expect((await api.get(instance("purged", "history"))).status).toBe(404);
    expect(
      (await openHub(storage.connectionString, "Ours").payloads.container.list("purged/")).blobs,
    ).toEqual([]);
  });

  test.concurrent("a large custom status shows as its blob's address", async () => {
    await run("large status", { status: largeText });
    for (const peer of peers)
      expect((await peer.status("large status"))!.customStatus).toMatch(/^http.*\.json\.gz$/);
  });
});

describe.for(peerKinds)("changing engine, with the %s runtime", (kind) => {
  const family = (id: string): Step => [
    { call: "A", input: largeText },
    { try: failing, catch: { timer: 1 } },
    {
      all: [{ child: "Child", id: `${id} child`, steps: [{ call: "B" }, { event: "Go" }] }, { timer: 8000 }],
    },
    { call: "C" },
  ];
  const output = [`A("${largeText}")`, null, [["B", "went"], null], "C"];
  const childWaits = (peer: Peer, id: string) =>
    waitFor(async () => (await peer.history(`${id} child`)).some((event) => event.Result === '"B"'));

  async function peerOn(hub: string, settings: object = {}) {
    const peer = await startPeer(kind, { connectionString: storage.connectionString, hub, ...settings });
    onTestFinished(() => peer.kill());
    return peer;
  }

  test("the official worker finishes what ours began", async () => {
    const host = await startHost(hostOn(`To${kind}`));
    onTestFinished(() => void host.kill());
    const peer = await peerOn(`To${kind}`, { worker: false });
    await new Api(host).start("Order", { steps: family("one") }, "one");
    await childWaits(peer, "one");
    await host.stop();

    await peer.startWorker();
    await peer.raise("one child", "Go", "went");
    expect(await peer.waitForEnd("one")).toMatchObject({ runtimeStatus: "Completed", output });
    expect(await peer.callNames("one")).toEqual(["C"]);
  });

  test("ours finishes what the official worker began", async () => {
    // Plain JSON, the default, reaches our engine through the poison queue, within a minute.
    const peer = await peerOn(`From${kind}`, { base64Messages: kind === "plain" });
    await peer.start("Order", { steps: family("one") }, { id: "one" });
    await childWaits(peer, "one");
    await peer.stopWorker();
    await peer.start("Order", { steps: { call: "A" } }, { id: "pending" });

    const api = new Api(await startHost(hostOn(`From${kind}`)));
    onTestFinished(() => void api.host.kill());
    await peer.raise("one child", "Go", "went");
    expect(await peer.waitForEnd("one")).toMatchObject({ runtimeStatus: "Completed", output });
    expect((await peer.waitForEnd("pending")).output).toBe("A");
    await expectAgreement(api, peer, "one");
  });

  test.for(["table", "blob", "legacyBlob"])(
    "ours refuses a hub that it holds by %s leases",
    async (partitionManager) => {
      const hub = `Held${kind}${partitionManager}`;
      const peer = await peerOn(hub, { partitionManager });
      await peer.run("one", { call: "A" });
      const { code, output } = await failToStartHost(hostOn(hub));
      expect(code).toBe(1);
      expect(output).toMatch(/official runtime/i);
      expect(output).toContain("RESPOOL_ATTACHED_HUBS");
    },
  );
});
