import { deepEqual, equal } from "node:assert/strict";
import { plainFailure } from "../../lib/history/failures.js";
import { activity, episode, result, started } from "../repair/diagnosis/histories.js";
import { plant } from "../scenarios/stuck/planting.js";
import { Api, instance, ok } from "../support/api.js";
import { startHost } from "../support/host.js";
import { hubOn } from "../support/own-hub.js";
import { waitFor } from "../support/wait.js";
import { failing, hostOptions } from "./incident.js";
import { fill, launchIndexedAzurite, scanToEnd } from "./large-hub.js";
import { cpuSecondsOf, peakMegabytesOf } from "./machine.js";
import { figure, printTable, verdict, type BenchOptions } from "./report.js";

const mostGrowth = 12;

/** A new Azurite, on which `measure` gives each job a new host. */
async function newHub(Size: number) {
  const azurite = await launchIndexedAzurite();
  await (await startHost({ ...hostOptions, storage: azurite })).kill();
  async function measure(Job: string, run: (api: Api) => Promise<unknown>) {
    const host = await startHost({ ...hostOptions, storage: azurite });
    const [cpu, megabytes, began] = [cpuSecondsOf(host.pid), peakMegabytesOf(host.pid), performance.now()];
    await run(new Api(host));
    const seconds = (performance.now() - began) / 1000;
    const row = {
      Job,
      Size,
      seconds,
      cpu: cpuSecondsOf(host.pid) - cpu,
      added: peakMegabytesOf(host.pid) - megabytes,
    };
    await host.kill();
    return row;
  }
  return { hub: hubOn(azurite), measure, stop: () => azurite.stop() };
}

/** One in a hundred has lost the message of its activity. */
async function sweep(count: number) {
  const { hub, measure, stop } = await newHub(count);
  await fill(hub, count, (id, n) => (n % 100 === 0 ? episode(started(id), activity(0)) : undefined));
  const row = await measure("Sweep, instances", async (api) => {
    const { id } = await scanToEnd(api, "sweeps", { graceSeconds: 0 });
    equal((await api.results(id)).length, count / 100);
  });
  await stop();
  return [row];
}

/** A chain whose last step failed. The rewind is timed until the instance has completed, so with its replay. */
async function longHistory(rows: number) {
  const { hub, measure, stop } = await newHub(rows);
  const last = rows / 4 - 2;
  const step = (n: number) => activity(n, "Increment", `[${n}]`);
  const failure = plainFailure("Error", "The last step failed.");
  await plant(hub, "long", [
    ...episode(started("long", { name: "Chain", input: String(last + 1) }), step(0)),
    ...Array.from({ length: last }, (_, n) => episode(result(n, String(n + 1)), step(n + 1))).flat(),
    ...failing("TaskFailed", failure, last),
  ]);
  const measured = [
    await measure("Load as steps, rows", async (api) => {
      equal((await ok(api.get(instance("long", "steps")))).steps.length, last + 3);
    }),
    await measure("Rewind and run, rows", async (api) => {
      equal((await api.rewind("long")).state, "succeeded");
      await waitFor(async () => (await api.status("long")).runtimeStatus === "Completed", {
        timeoutMs: 600_000,
      });
      deepEqual((await api.status("long")).output, last + 1);
    }),
  ];
  await stop();
  return measured;
}

/** Each job at a tenth of its size, and at its size. */
export async function repairAtSize({ small }: BenchOptions): Promise<void> {
  const [instances, rows] = small ? [1000, 400] : [100_000, 50_000];
  const less = [...(await sweep(instances / 10)), ...(await longHistory(rows / 10))];
  const more = [...(await sweep(instances)), ...(await longHistory(rows))];
  const lines = less.map((from, n) => {
    const to = more[n]!;
    const both = (field: "Size" | "seconds" | "cpu" | "added") =>
      `${figure(from[field])}, then ${figure(to[field])}`;
    const growth = Math.max(to.seconds / from.seconds, to.cpu / from.cpu, to.added / Math.max(from.added, 1));
    return {
      Job: from.Job,
      Size: both("Size"),
      Seconds: both("seconds"),
      "Host's CPU, s": both("cpu"),
      "Added MiB": both("added"),
      [`At most ${mostGrowth} times as much`]: verdict(growth <= mostGrowth),
    };
  });
  printTable("Repair at size", lines);
}
