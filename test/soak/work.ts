import { deepEqual, equal } from "node:assert/strict";
import type { TaskHub } from "../../lib/hub/hub.js";
import { isResult, isTask } from "../../lib/history/events.js";
import { readEntity } from "../../lib/instances/entities/read.js";
import { Api, instance, ok } from "../support/api.js";
import type { TestHost } from "../support/host.js";
import { waitFor } from "../support/wait.js";

const patience = { timeoutMs: 600_000, intervalMs: 500 };
const accounts = ["a", "b", "c", "d", "e"];

/** Sends work as a runbook would, and checks each result. `hub` reads storage directly, so no fault reaches it. */
export class Work {
  readonly counts = { instances: 0, rewinds: 0, transfers: 0, signals: 0, events: 0, sweeps: 0 };
  private readonly expected = new Map([...accounts, "signalled"].map((key) => [key, 0]));
  private turn = 0;

  constructor(
    private readonly hosts: readonly TestHost[],
    private readonly hub: TaskHub,
  ) {}

  /** The `n`th piece of work, from its start to its purge. */
  async run(n: number): Promise<void> {
    const id = `soak-${n}`;
    const kinds = [
      () => this.completes(id, "Chain", 20, 20),
      () => this.transfer(id, n),
      () => this.rewinds(id, "NeedsRewind", n, n + 1),
      () => this.collects(id),
      () => (n % 5 === 0 ? this.completes(id, "FanOut", 200, 20_100) : this.completes(id, "FanOut", 10, 55)),
      () => this.transfer(id, n),
      () =>
        this.rewinds(
          id,
          "Parent",
          [
            ["Chain", 3],
            ["NeedsRewind", n],
          ],
          [3, n + 1],
        ),
    ];
    await kinds[n % kinds.length]!();
    await this.send("entities/counter/signalled?op=add", 1, `${id} signal`);
    this.add("signalled", 1);
    this.counts.signals++;
    await this.untilAnswered(async (api) => {
      const { status, text } = await api.delete(instance(id), { recursive: true });
      if (status !== 200 && status !== 404) throw new Error(text);
    });
  }

  /** Nothing here takes three minutes, so whatever a sweep finds is a fault. */
  async sweep(): Promise<void> {
    const { id } = await this.send("sweeps", { graceSeconds: 180 }, `sweep ${this.counts.sweeps++}`);
    equal((await this.finished(`scans/${id}`)).state, "completed");
    deepEqual(await this.untilAnswered((api) => api.results(id)), []);
  }

  /** At the end: every transfer and signal counted once, no lock is left, and no message was parked. */
  async checkRest(): Promise<void> {
    await waitFor(async () => {
      for (const [key, value] of this.expected) {
        const { state = "0", lockedBy } = (await readEntity(this.hub, `@counter@${key}`))?.state ?? {};
        deepEqual({ key, state, lockedBy }, { key, state: String(value), lockedBy: undefined });
      }
      return true;
    }, patience);
    deepEqual((await this.untilAnswered((api) => ok(api.get("poison")))).messages, []);
  }

  private async completes(id: string, name: string, input: unknown, output: unknown): Promise<void> {
    await this.send(`orchestrators/${name}/${id}`, input);
    await this.checkOutput(id, output);
  }

  private async rewinds(id: string, name: string, input: unknown, output: unknown): Promise<void> {
    await this.send(`orchestrators/${name}/${id}`, input);
    equal((await this.ended(id)).runtimeStatus, "Failed", id);
    const operation = await this.send(instance(id, "rewind"), { reason: "soak" });
    equal((await this.finished(`operations/${operation.id}`)).state, "succeeded", id);
    await this.checkOutput(id, output);
    this.counts.rewinds++;
  }

  private async collects(id: string): Promise<void> {
    const values = [0, 1, 2, 3, 4];
    await this.send(`orchestrators/Collects/${id}`, values.length);
    for (const value of values) await this.send(instance(id, "raiseEvent/Value"), value, `${id} ${value}`);
    await this.checkOutput(id, values);
    this.counts.events += values.length;
  }

  private async transfer(id: string, n: number): Promise<void> {
    const [from, to] = [accounts[n % 5]!, accounts[(n + 1 + ((n % 23) % 4)) % 5]!];
    await this.completes(id, "Transfer", [from, to], 1);
    this.add(from, -1);
    this.add(to, 1);
    this.counts.transfers++;
  }

  private async checkOutput(id: string, expected: unknown): Promise<void> {
    const { runtimeStatus, output } = await this.ended(id);
    deepEqual([id, runtimeStatus, output], [id, "Completed", JSON.stringify(expected)]);
    const { events } = (await this.hub.histories.read(id))!;
    for (const rows of [events.filter(isTask), events.filter(isResult)])
      equal(new Set(rows.map(({ taskId }) => taskId)).size, rows.length, `${id} has a task's row twice`);
    this.counts.instances++;
  }

  private ended(id: string) {
    const what = `${id} to end`;
    return waitFor(
      async () => {
        const row = await this.hub.instances.get(id);
        return row?.completedTime !== undefined && row;
      },
      { ...patience, what },
    );
  }

  private finished(path: string) {
    return this.untilAnswered(async (api) => {
      const job = await ok(api.get(path));
      if (!["succeeded", "completed", "failed", "cancelled"].includes(job.state)) throw new Error(job.state);
      return job;
    });
  }

  private send(path: string, json: unknown, key = path) {
    const headers = { "Idempotency-Key": key.replaceAll(" ", "-") };
    return this.untilAnswered((api) => ok(api.post(path, json, {}, headers)));
  }

  private async untilAnswered<T>(ask: (api: Api) => Promise<T>): Promise<T> {
    const next = () => new Api(this.hosts[this.turn++ % this.hosts.length]!);
    return (await waitFor(async () => ({ answer: await ask(next()) }), patience)).answer;
  }

  private add(key: string, amount: number): void {
    this.expected.set(key, this.expected.get(key)! + amount);
  }
}
