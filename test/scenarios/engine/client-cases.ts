import { expect, test } from "vitest";
import { ok } from "../../support/api.js";
import type { Rig } from "../rig.js";

export function clientTests(rig: Rig) {
  const reply = (method: string, ...args: unknown[]) => ok(rig.api.post(`client/${method}`, args));
  const call = async (method: string, ...args: unknown[]) => {
    const { result, error } = await reply(method, ...args);
    if (error) throw new Error(error);
    return result;
  };

  test("the usual starter answers with links that work", async () => {
    const { status, headers, body } = await rig.api.post("classic/collects", 1);
    expect([status, headers.get("location")]).toEqual([202, body.statusQueryGetUri]);
    await ok(rig.host.post(body.sendEventPostUri.replace("{eventName}", "item"), "hello"));
    await rig.api.ended(body.id);
    expect((await rig.host.get(body.statusQueryGetUri)).body.output).toEqual(["hello"]);
    expect(await call("createHttpManagementPayload", body.id)).toEqual(body);
  });

  test("waiting gives the output, a 500 for a failure, or the links when time runs out", async () => {
    const wait = (name, input, milliseconds = 60_000) =>
      rig.api.post(`classic/${name}`, input, { milliseconds });
    expect(await wait("echoes", 0)).toMatchObject({ status: 200, body: 0 });
    expect(await wait("usesEntity", null)).toMatchObject({ status: 500, body: { runtimeStatus: "Failed" } });
    expect(await wait("collects", 1, 200)).toMatchObject({ status: 202, body: { id: expect.any(String) } });
  });

  test("it starts, suspends, raises, resumes, reads and purges", async () => {
    const id = await call("startNew", "collects", { instanceId: "by client", input: 1, version: "3" });
    await expect(call("startNew", "collects", { instanceId: id })).rejects.toThrow("exists");
    await call("suspend", id, "lunch");
    await rig.api.reaches(id, "Suspended");
    await call("raiseEvent", id, "item", "x");
    await call("resume", id, "back");
    await rig.api.ended(id);

    const { result, hasDates } = await reply("getStatus", id, { showHistory: true, showInput: false });
    expect(result).toMatchObject({ instanceId: "by client", version: "3", input: null, output: ["x"] });
    expect(result.history.at(-1)).toMatchObject({ EventType: "ExecutionCompleted" });
    expect(hasDates).toBe(true);

    expect(await call("raiseEvent", id, "item", "too late")).toBeUndefined();
    expect(await call("purgeInstanceHistory", id)).toEqual({ instancesDeleted: 1 });
    expect(await call("purgeInstanceHistory", id)).toEqual({ instancesDeleted: 0 });
    await expect(call("getStatus", id)).rejects.toThrow("HTTP 404");
  });

  test("it terminates, lists and restarts", async () => {
    const id = await call("startNew", "collects", { input: 5 });
    await call("terminate", id, "enough");
    expect(await rig.api.ended(id)).toMatchObject({ runtimeStatus: "Terminated", output: "enough" });
    const terminated = await call("getStatusBy", { runtimeStatus: ["Terminated"] });
    expect(new Set(terminated.map(({ runtimeStatus }) => runtimeStatus))).toEqual(new Set(["Terminated"]));
    expect((await call("getStatusAll")).map(({ instanceId }) => instanceId)).toContain(id);

    expect(await call("restart", id)).not.toBe(id);
    expect(await call("restart", id, { newInstanceId: "again", version: "9" })).toBe("again");
    expect(await rig.api.reaches("again", "Running")).toMatchObject({ input: 5, version: "9" });
    expect(await call("restart", id, false)).toBe(id);
    await rig.api.reaches(id, "Running");
  });

  test("it rewinds a failed instance, and no other", async () => {
    const { instanceId } = await rig.api.run("chain", [{ label: "rewound", fails: 1 }]);
    await call("rewind", instanceId, "fixed");
    expect((await rig.api.reaches(instanceId, "Completed")).output).toEqual(["rewound"]);
    await expect(call("rewind", instanceId, "again")).rejects.toThrow("only failed instances");
  });

  test("an activity can use it", async () => {
    await rig.api.run("catches", { activity: "startsAnother", id: "started within" });
    expect((await rig.api.ended("started within")).output).toBe("from an activity");
  });

  test.for([
    ["startNew", ["nobody"], 'no orchestrator "nobody"'],
    ["raiseEvent", ["nobody", "item", 1], "no instance"],
    ["raiseEvent", ["a", "item", 1, { taskHubName: "Other" }], "No hub"],
    ["raiseEvent", ["a", "item", 1, { connectionName: "Other" }], "not Other"],
    ["signalEntity", [{ name: "a", key: "b" }], "entities"],
    ["purgeInstanceHistoryBy", [{}], "createdTimeFrom"],
    ["purgeInstanceHistoryBy", [{ createdTimeFrom: 0, status: ["Failed"] }], "no status"],
    ["purgeInstanceHistoryBy", [{ createdTimeFrom: 0, createdTimeTo: "soon" }], "valid Date"],
    ["purgeInstanceHistoryBy", [{ createdTimeFrom: 0, runtimeStatus: ["Running"] }], "have ended"],
  ] as const)("%s refuses %j", async ([method, args, message]) => {
    await expect(call(method, ...args)).rejects.toThrow(message);
  });
}
