import { largeText } from "../../recorded/recording.js";
import { waitFor } from "../../support/wait.js";
import type { Peer } from "../peer/peer.js";
import type { Step } from "../peer/program.js";

const day = 86_400_000;

/** Leaves one instance, with the id given, in a state that will not change. */
type Case = (peer: Peer, id: string) => Promise<unknown>;

const runs =
  (steps: Step): Case =>
  (peer, id) =>
    peer.run(id, steps);

const runsWithBrokenB =
  (steps: Step, fail = "B is down"): Case =>
  async (peer, id) => {
    await peer.rule(id, "B", { fail });
    await peer.run(id, steps);
  };

async function startWaiting(peer: Peer, id: string, steps: Step = { event: "Approved" }) {
  await peer.start("Order", { steps }, { id });
  await peer.waitForStatus(id, "Running");
}

export const cases: Record<string, Case> = {
  async completed(peer, id) {
    const steps: Step = [{ call: "A", input: "$input" }, { status: { stage: "paid" } }, { call: "B" }];
    await peer.waitForEnd(await peer.start("Order", { steps, input: { total: 12.5 } }, { id }));
  },
  failed: runsWithBrokenB({ call: "B" }),
  "failed-in-code": runs({ fail: "no such order" }),
  "failed-after-retries": runsWithBrokenB([{ call: "A" }, { call: "B", retry: { attempts: 2 } }]),
  caught: runsWithBrokenB({ try: { call: "B" }, catch: { call: "Fallback" } }),
  async terminated(peer, id) {
    await startWaiting(peer, id);
    await peer.terminate(id, "customer cancelled");
    await peer.waitForEnd(id);
  },
  async suspended(peer, id) {
    await startWaiting(peer, id);
    await peer.suspend(id, "under review");
    await peer.waitForStatus(id, "Suspended");
  },
  async resumed(peer, id) {
    await cases.suspended!(peer, id);
    await peer.resume(id, "reviewed");
    await peer.waitForStatus(id, "Running");
  },
  "continued-as-new": runs({
    if: { generationBelow: 1 },
    then: [{ repeat: 4, do: { call: "A" } }, { continueAsNew: "second" }],
    else: { call: "B", input: "$input" },
  }),
  parent: runs([
    { child: "Child", steps: { call: "A" } },
    { child: "Shipping", id: "named-child", steps: { value: "$input" }, input: 7 },
  ]),
  "parent-of-failed": runs({ child: "Child", id: "failed-child", steps: { fail: "out of stock" } }),
  scheduled: (peer, id) => peer.start("Order", { steps: [] }, { id, at: new Date(Date.now() + day) }),
  async "timers-and-events"(peer, id) {
    await startWaiting(peer, id, [{ timer: 1 }, { race: [{ event: "Approved" }, { timer: day }] }]);
    await waitFor(async () => (await peer.history(id)).filter((event) => "FireAt" in event).length === 3);
    await peer.raise(id, "Approved", { by: "ops" });
    await peer.waitForEnd(id);
  },
  "waiting-for-timer": (peer, id) =>
    startWaiting(peer, id, { timer: peer.kind === "plain" ? day : 10 * day }),
  async large(peer, id) {
    const steps: Step = { call: "A", input: "$input" };
    await peer.waitForEnd(await peer.start("Order", { steps, input: largeText }, { id }));
  },
  "large-failure": runsWithBrokenB({ call: "B" }, largeText),
  "café-😀 ^'注文": runs({ call: "A" }),
  // The extension's client refuses these characters, but a parent may give them to its child.
  "parent-of-escaped": runs({ child: "Child", id: "a/b\\c#d?e\tf", steps: { value: 1 } }),
  async "officially-rewound"(peer, id) {
    await peer.rule(id, "B", { fail: "B is down", times: 1 });
    await peer.run(id, { call: "B" });
    await peer.rewind(id, "B is back");
    await peer.waitForStatus(id, "Completed");
  },
};

export const entityCases: Record<string, Case> = {
  "entity-lock-released": runs({ lock: ["released"], do: { counter: "released", op: "add", input: 2 } }),
  async "entity-lock-held"(peer, id) {
    await startWaiting(peer, id, { lock: ["held"], do: [{ status: "locked" }, { event: "Approved" }] });
    await waitFor(async () => (await peer.status(id))?.customStatus === "locked");
  },
};

/** Run once the worker has stopped. */
export const casesWithoutWorker: Record<string, Case> = {
  pending: (peer, id) => peer.start("Order", { steps: [], input: 1 }, { id }),
  "pending-large": (peer, id) => peer.start("Order", { steps: [], input: largeText }, { id }),
};
