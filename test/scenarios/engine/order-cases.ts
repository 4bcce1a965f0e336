import { expect, test } from "vitest";
import { Api, ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import type { Rig } from "../rig.js";

const upTo = (count: number) => Array.from({ length: count }, (_, n) => n + 1);

export function orderTests(rig: Rig) {
  const via = (n: number) => new Api(rig.hosts[n % rig.hosts.length]!);

  test("100 events, each sent when the last was accepted, reach the code in order, across a rewind", async () => {
    const id = await rig.api.start("collects", 100);
    for (const n of upTo(100)) {
      if (n % 3 > 0) await via(n).raise(id, "item", n);
      else await ok(via(n).post("client/raiseEvent", [id, "item", n]));
      if (n === 50)
        await ok(rig.api.post(`instances/${id}/rewind`, { reason: "test", to: "end", force: true }));
    }
    expect((await rig.api.ended(id)).output).toEqual(upTo(100));
  });

  test("events keep their order before a scheduled start and across continue-as-new", async () => {
    const id = await rig.api.start("counter", [], undefined, {
      startAt: new Date(Date.now() + 2000).toISOString(),
    });
    for (const n of [...upTo(30), "stop"]) await via(Number(n) || 0).raise(id, "item", n);
    expect((await rig.api.ended(id)).output).toEqual(upTo(30));
  });

  test("a resume straight after a suspend leaves the instance running, every time", async () => {
    const id = await rig.api.start("collects", 1);
    for (const n of upTo(15)) {
      await ok(via(n).post(`instances/${id}/suspend`));
      await ok(via(n + 1).post(`instances/${id}/resume`));
    }
    await waitFor(async () => (await rig.events(id, "ExecutionResumed")).length === 15);
    await rig.api.raise(id, "item", "go");
    expect((await rig.api.ended(id)).output).toEqual(["go"]);
  });
}
