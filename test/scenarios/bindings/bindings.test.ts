import { describe, expect, test } from "vitest";
import { waitFor } from "../../support/wait.js";
import { BindingsRig, call } from "./helpers.js";

const rig = new BindingsRig();

describe.concurrent("an activity with bindings", () => {
  test("writes its outputs in the middle of a chain, and the next activity reads them", async () => {
    // The queue trigger has data of these names too, and Respool's part of the message has the last.
    const input = { id: "one", text: "é", dequeueCount: 9, queueTrigger: "x", $respool: 1 };
    const from = { container: "reports", name: "one.txt" };
    const calls = [call("plain", 1), call("save", input), call("copy", { from }), call("plain", 2)];
    const { instanceId, output } = await rig.api.run("calls", calls);

    expect(output).toEqual([1, "é", Buffer.from("é").toJSON(), 2]);
    expect(await rig.blob("copies", instanceId)).toBe("é");
    const notices = await rig.hub.storage.queue("notices-one").peek(32);
    expect(notices.map(({ body }) => atob(body))).toEqual(['{"id":"one"}', "saved"]);
    expect(rig.runs("one")).toBe(1);
  });

  test("gets nothing for a blob that is not there, and writes none for no result", async () => {
    const { instanceId, output } = await rig.api.run("calls", [
      call("copy", { from: { container: "reports", name: "absent" } }),
    ]);
    expect([output, await rig.blob("copies", instanceId)]).toEqual([[null], undefined]);
  });

  test("adds rows, and reads one by its key or several by a filter in which its input stays text", async () => {
    const quoted = "x' or Name ne '";
    const rows = [
      { RowKey: "Ada", Name: "Ada", Age: 36, Tall: false },
      ...["b", "c"].map((PartitionKey) => ({ PartitionKey, RowKey: "1", Name: "Ada" })),
    ];
    const ada = { PartitionKey: "a", ...rows[0] };
    expect(
      await rig.results(call("addRows", { team: "a", rows }), call("find", "Ada"), call("find", quoted)),
    ).toEqual([rows, { person: ada, named: [ada, rows[1]] }, { named: [] }]);
  });

  test("takes an input and a result that no queue message holds, and leaves no blob behind", async () => {
    const text = "é".repeat(200_000);
    const { instanceId } = await rig.api.run("calls", [call("save", { id: "large", text })]);
    expect((await rig.api.status(instanceId)).output).toEqual([text]);
    expect(await rig.blob("reports", "large.txt")).toBe(text);
    await waitFor(async () => expect(await rig.workBlobs(instanceId)).toEqual([]));
  });

  test("runs once for each call of a fan-out", async () => {
    const ids = Array.from({ length: 20 }, (_, n) => `fan${n}`);
    expect(await rig.results(ids.map((id) => call("save", { id })))).toEqual([ids]);
    expect(await Promise.all(ids.map((id) => rig.blob("reports", `${id}.txt`)))).toEqual(ids);
    expect(await rig.runsOf(...ids)).toEqual(ids.map(() => 1));
  });

  test("writes nothing if it throws", async () => {
    expect(await rig.results(call("save", { id: "throws", throws: "no" }))).toEqual(["RangeError: no"]);
    expect(await rig.blob("reports", "throws.txt")).toBeUndefined();
  });

  test("fails if its input lacks what an expression names, as a first call or a later one", async () => {
    const lacksName = call("copy", { from: { container: "reports" } });
    const needsName = expect.stringMatching(
      /^BindingError: The blob binding of "copy" needs \{data.from.name\}/,
    );
    expect(await rig.results(lacksName, call("plain", 1), lacksName, call("save", { text: "x" }))).toEqual([
      needsName,
      1,
      needsName,
      expect.stringContaining("needs {id}"),
    ]);
  });

  test("fails, without running again, if an output cannot be written", async () => {
    expect(await rig.results(call("save", { id: "no_queue" }))).toEqual([
      'BindingError: The Functions host could not write the output bindings of "save" (blob, queue). ' +
        "Its log for the function respool_write_save has the cause.",
    ]);
    expect(rig.runs("no_queue")).toBe(1);
    expect(rig.host.output).toMatch(/"respool_write_save" failed: .*"notices-no_queue" cannot name a queue/);
  });

  test("fails if an input cannot be read", async () => {
    const id = await rig.api.start("calls", [call("copy", { from: { container: "No!", name: "x" } })]);
    expect(await rig.tended(id)).toEqual([
      expect.stringMatching(/^BindingError: .* could not read the input bindings of "copy" \(blob\)/),
    ]);
    expect((await rig.api.get("poison")).body.messages).toEqual([]);
  });

  test("fails with the reason if the local host does not serve its type", async () => {
    expect(await rig.results(call("readCosmos"), call("sendToBus"))).toEqual([
      expect.stringContaining("The local host serves blob, queue and table bindings, and no cosmosDB input."),
      expect.stringMatching(/^BindingError: The local host serves .* no serviceBus output/),
    ]);
    expect(rig.host.output).toContain('Function "respool_run_readCosmos" will fail');
  });
});
