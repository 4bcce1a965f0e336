import { expect, test } from "vitest";
import { ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import type { Scene } from "../scene.js";

const upTo = (count: number) => Array.from({ length: count }, (_, n) => n + 1);

export function orderTests(scene: Scene) {
  test("100 events, each sent when the last was accepted, reach the code in order, across a rewind", async () => {
    const id = await scene.api.start("collects", 100);
    for (const n of upTo(100)) {
      if (n % 3 > 0) await scene.via(n).raise(id, "item", n);
      else await ok(scene.via(n).post("client/raiseEvent", [id, "item", n]));
      if (n === 50)
        await ok(scene.api.post(`instances/${id}/rewind`, { reason: "test", to: "end", force: true }));
    }
    expect((await scene.api.ended(id)).output).toEqual(upTo(100));
  });

  test("events keep their order before a scheduled start and across continue-as-new", async () => {
    const id = await scene.api.start("counter", [], undefined, {
      startAt: new Date(Date.now() + 2000).toISOString(),
    });
    for (const n of [...upTo(30), "stop"]) await scene.via(Number(n) || 0).raise(id, "item", n);
    expect((await scene.api.ended(id)).output).toEqual(upTo(30));
  });

  test("a resume straight after a suspend leaves the instance running, every time", async () => {
    const id = await scene.api.start("collects", 1);
    for (const n of upTo(15)) {
      await ok(scene.via(n).post(`instances/${id}/suspend`));
      await ok(scene.via(n + 1).post(`instances/${id}/resume`));
    }
    await waitFor(async () => (await scene.events(id, "ExecutionResumed")).length === 15);
    await scene.api.raise(id, "item", "go");
    expect((await scene.api.ended(id)).output).toEqual(["go"]);
  });
}
