import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { forAll } from "../../../lib/util/concurrency.js";
import { findingKinds } from "../../../lib/api/finding-kinds.js";
import { ok } from "../../support/api.js";
import { size } from "../../support/size.js";
import { Rig } from "../rig.js";
import { completedHistory, faults, namesOf, plant, stuckApp, sweep, waitingHistory } from "./planting.js";

const hubResources = /History|Instances|control|workitems|largemessages/;

const instances = size({ usual: 2500, full: 10_000 });
/** In each run of this many instances, one waits for an event and one has a fault. */
const period = instances / 100;

describe(`${instances} instances with 100 planted faults`, () => {
  const rig = new Rig({ app: stuckApp, proxied: true });

  /** With no limit on the wait but the test's own. */
  async function measured(title: string, fields: object) {
    rig.proxy.reset();
    let scan = await ok(rig.api.post("sweeps", { graceSeconds: 0, ...fields }));
    while (["running", "stalled"].includes(scan.state)) {
      await sleep(2000);
      scan = await ok(rig.api.get(`scans/${scan.id}`));
    }
    const count = (resource: RegExp) => rig.proxy.count({ resource, poll: false });
    const requests = { instances: count(/Instances/), history: count(/History/), hub: count(hubResources) };
    console.log(title, { ...requests, ledger: count(/Scans|tablescan/), rows: scan.rows, ...scan.counters });
    expect(scan.state).toBe("completed");
    expect(rig.proxy.count({ resource: hubResources, writes: true })).toBe(0);
    return { requests, found: namesOf(await rig.api.results(scan.id)) };
  }

  test(
    "a sweep finds exactly those, and reads history only where it must",
    { timeout: 1_800_000 },
    async () => {
      const kinds = (Object.keys(faults) as (keyof typeof faults)[]).filter(
        (kind) => kind !== "waits-for-nothing",
      );
      const planted: string[] = [];
      await forAll(Array(instances).keys(), async (n) => {
        const id = `order-${String(n).padStart(5, "0")}`;
        if (n % period !== 17)
          return plant(rig.hub, id, n % period === 0 ? waitingHistory(id) : completedHistory(id));
        const kind = kinds[Math.floor(n / period) % kinds.length]!;
        planted.push(`${id} ${kind}`);
        await faults[kind](rig.hub, id);
      });
      expect(planted.sort()).toHaveLength(100);

      const usual = await measured("The default kinds", {});
      expect(usual.found).toEqual(planted.filter((name) => !/orphan|missing-status/.test(name)));
      expect(usual.requests.history).toBeLessThan(250);
      const full = await measured("All kinds", { kinds: findingKinds });
      expect(full.found).toEqual(planted);
      expect(full.requests.hub).toBeLessThan(1000);
    },
  );
});

describe("a busy, healthy workload", () => {
  const rig = new Rig({ app: stuckApp, hosts: 2 });
  // No step of the workload takes this long, even on a slow machine, and the workload outlasts it.
  const graceSeconds = 30;

  test("sweeps that may fix everything report nothing and change nothing", async () => {
    const { api } = rig;
    const large = "x".repeat(40_000);
    await api.start("steps", [{ event: "Approved" }], "patient");
    await api.start("steps", [{ children: { "patient-kid": [{ timer: 86_400_000 }] } }], "patient-parent");
    const deadline = Date.now() + (graceSeconds + size({ usual: 10, full: 60 })) * 1000;
    const labels: string[] = [];
    const step = (label: string, value?: string) => (labels.push(label), { label, value });

    async function work(lane: number) {
      for (let n = 0; Date.now() < deadline; n++) {
        const name = `${lane}-${n}`;
        const children = Object.fromEntries(
          [1, 2].map((kid) => [`kid-${name}-${kid}`, [step(`${name}-${kid}`)]]),
        );
        const steps = [step(name, n % 3 === 0 ? large : name), { timer: 200 }, { children }];
        // Ids are used again, and some instances are purged.
        const id = `busy-${lane}-${n % 4}`;
        expect((await api.run("steps", steps, id)).runtimeStatus).toBe("Completed");
        if (n % 5 === 0) await ok(api.delete(`instances/${id}`, { recursive: true }));
      }
    }

    let examined = 0;
    async function watch() {
      // The last sweep begins after the deadline, so at least one finds instances that are past their grace.
      for (let last = false; !last;) {
        last = Date.now() >= deadline;
        const { results, scan } = await sweep(api, { graceSeconds, fix: findingKinds });
        expect(results).toEqual([]);
        examined += scan.counters.examined ?? 0;
      }
    }

    await Promise.all([watch(), ...[1, 2, 3, 4].map(work)]);
    expect(examined).toBeGreaterThan(0);
    expect((await ok(api.get("operations"))).operations).toEqual([]);
    expect(labels.filter((label) => rig.runs(label) !== 1)).toEqual([]);
  });
});
