import { expect, test } from "vitest";
import { eachRow, equals } from "../../../lib/storage/rows.js";
import { ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { nothing, remainsOf, type Rig } from "../rig.js";

export function descendantTests(rig: Rig) {
  async function childrenOf(id: string) {
    const ids = [];
    for await (const row of eachRow(rig.hub.instances.table, { where: [equals("ParentInstanceId", id)] }))
      ids.push(row.partitionKey);
    return ids;
  }

  async function expectPurged(id: string, family: string[]) {
    expect(await ok(rig.api.delete(`instances/${id}`, { recursive: true }))).toEqual({
      instancesDeleted: family.length,
    });
    for (const member of family) {
      expect(await remainsOf(rig.hub, member)).toEqual(nothing);
      expect(await rig.hub.children.childrenOf(member)).toEqual([]);
    }
  }

  test("a recursive purge takes the children of every generation, and theirs", async () => {
    const child = { name: "parent", input: { name: "echoes" } };
    const { instanceId } = await rig.api.run("dynasty", { left: 3, child });
    const children = await childrenOf(instanceId);
    const family = [instanceId, ...children, ...(await Promise.all(children.map(childrenOf))).flat()];
    expect(family).toHaveLength(7);
    await expectPurged(instanceId, family);
  });

  test("a recursive purge takes a child that a rewind discarded", async () => {
    const { instanceId } = await rig.api.run("parent", { name: "echoes" });
    await rig.api.rewind(instanceId, { to: "start", force: true });
    await rig.api.ended(instanceId);
    const children = await childrenOf(instanceId);
    expect(children).toHaveLength(2);
    await expectPurged(instanceId, [instanceId, ...children]);
  });

  test("a recursive terminate reaches what an earlier generation's child left running", async () => {
    const child = { name: "parent", input: { name: "collects", input: 1 } };
    const id = await rig.api.start("forgiving", child);
    const [first] = await waitFor(async () => (await childrenOf(id)).length > 0 && childrenOf(id));
    const [orphan] = await waitFor(async () => (await childrenOf(first)).length > 0 && childrenOf(first));
    await rig.api.terminate(first);
    await rig.says(id, "moved on");
    await ok(rig.api.post(`instances/${id}/terminate`, undefined, { recursive: true }));
    for (const each of [id, orphan]) expect((await rig.api.ended(each)).runtimeStatus).toBe("Terminated");
  });
}
