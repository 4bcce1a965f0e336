import { expect, test } from "vitest";
import { ok } from "../../support/api.js";
import type { Rig } from "../rig.js";
import type { Scene } from "../scene.js";

/** Calls the client that the app has, through the app's route for that. */
function clientOf(scene: Scene) {
  const reply = (method: string, ...args: unknown[]) => ok(scene.api.post(`client/${method}`, args));
  const call = async (method: string, ...args: unknown[]) => {
    const { result, error } = await reply(method, ...args);
    if (error) throw new Error(error);
    return result;
  };
  return { reply, call };
}

export function clientTests(scene: Scene) {
  const { own } = scene;
  const { reply, call } = clientOf(scene);

  test("the usual starter answers with links that work", async () => {
    const { status, headers, body } = await scene.api.post(`classic/collects/${own("classic")}`, 1);
    expect([status, headers.get("location")]).toEqual([202, body.statusQueryGetUri]);
    await ok(scene.api.host.post(body.sendEventPostUri.replace("{eventName}", "item"), "hello"));
    await scene.api.ended(body.id);
    expect((await scene.api.host.get(body.statusQueryGetUri)).body.output).toEqual(["hello"]);
  });

  test("waiting gives the output, a 500 for a failure, or the links when time runs out", async () => {
    const wait = (name, input, milliseconds = 60_000) =>
      scene.api.post(`classic/${name}/${own(`waited-${name}`)}`, input, { milliseconds });
    expect(await wait("echoes", 0)).toMatchObject({ status: 200, body: 0 });
    expect(await wait("throws", null)).toMatchObject({ status: 500, body: { runtimeStatus: "Failed" } });
    expect(await wait("collects", 1, 200)).toMatchObject({ status: 202, body: { id: expect.any(String) } });
  });

  test("it starts, suspends, raises, resumes, reads and purges", async () => {
    const id = await call("startNew", "collects", { instanceId: own("by client"), input: 1, version: "3" });
    await expect(call("startNew", "collects", { instanceId: id })).rejects.toThrow("exists");
    await call("suspend", id, "lunch");
    await scene.api.reaches(id, "Suspended");
    await call("raiseEvent", id, "item", "x");
    await call("resume", id, "back");
    await scene.api.ended(id);

    const { result, hasDates } = await reply("getStatus", id, { showHistory: true, showInput: false });
    expect(result).toMatchObject({ instanceId: own("by client"), version: "3", input: null, output: ["x"] });
    expect(result.history.at(-1)).toMatchObject({ EventType: "ExecutionCompleted" });
    expect(hasDates).toBe(true);

    expect(await call("raiseEvent", id, "item", "too late")).toBeUndefined();
    expect(await call("purgeInstanceHistory", id)).toEqual({ instancesDeleted: 1 });
    expect(await call("purgeInstanceHistory", id)).toEqual({ instancesDeleted: 0 });
    await expect(call("getStatus", id)).rejects.toThrow("HTTP 404");
  });

  test("it rewinds a failed instance, and no other", async () => {
    const { instanceId } = await scene.api.run("chain", [{ label: own("rewound"), fails: 1 }]);
    await call("rewind", instanceId, "fixed");
    expect((await scene.api.reaches(instanceId, "Completed")).output).toEqual([own("rewound")]);
    await expect(call("rewind", instanceId, "again")).rejects.toThrow("only failed instances");
  });

  test("an activity can use it", async () => {
    await scene.api.run("catches", { activity: "startsAnother", id: own("started within") });
    expect((await scene.api.ended(own("started within"))).output).toBe("from an activity");
  });
}

/** These read the whole hub, would purge it if a refusal failed, or need the app to be called by its own host name. */
export function localClientTests(rig: Rig) {
  const { call } = clientOf(rig);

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

  test("its links are those of the usual starter", async () => {
    const links = await ok(rig.api.post("classic/echoes", 1));
    expect(await call("createHttpManagementPayload", links.id)).toEqual(links);
  });

  test.for([
    ["startNew", ["nobody"], 'no orchestrator "nobody"'],
    ["raiseEvent", ["nobody", "item", 1], "no instance"],
    ["raiseEvent", ["a", "item", 1, { taskHubName: "Other" }], "No hub"],
    ["raiseEvent", ["a", "item", 1, { connectionName: "Other" }], "not Other"],
    ["signalEntity", [{ name: "a", key: "b" }], 'no entity "a"'],
    ["purgeInstanceHistoryBy", [{}], "createdTimeFrom"],
    ["purgeInstanceHistoryBy", [{ createdTimeFrom: 0, status: ["Failed"] }], "no status"],
    ["purgeInstanceHistoryBy", [{ createdTimeFrom: 0, createdTimeTo: "soon" }], "valid Date"],
    ["purgeInstanceHistoryBy", [{ createdTimeFrom: 0, runtimeStatus: ["Running"] }], "have ended"],
  ] as const)("%s refuses %j", async ([method, args, message]) => {
    await expect(call(method, ...args)).rejects.toThrow(message);
  });
}
