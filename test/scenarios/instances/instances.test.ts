import { describe, expect, test } from "vitest";
import { sendSignal } from "../../../lib/instances/signals.js";
import { parseMessage } from "../../../lib/hub/queues/messages.js";
import { waitFor } from "../../support/wait.js";
import { descendantTests } from "./descendant-cases.js";
import { seed, useHubs } from "./hubs.js";
import { listingTests } from "./listing-cases.js";
import { purgeTests } from "./purge-cases.js";

const newHub = useHubs();

test("a recursive terminate on an attached hub is sent to each live descendant, parents first", async () => {
  const hub = await newHub("attached");
  const status = "Running";
  await Promise.all([
    seed(hub, "root", { status, children: ["stopped", "child", "done", "another's", "unstarted"] }),
    seed(hub, "stopped", { status: "Terminated", parent: "root", children: ["grandchild"] }),
    seed(hub, "child", { status, parent: "root" }),
    seed(hub, "done", { parent: "root" }),
    seed(hub, "another's", { status, parent: "someone" }),
    seed(hub, "grandchild", { status, parent: "stopped" }),
  ]);
  const terminate = (id: string, recursive: boolean) =>
    sendSignal(hub, id, { type: "ExecutionTerminated", recursive });
  const targets = async () =>
    (await hub.storage.queue(hub.names.control(0)).peek(32)).map(
      ({ body }) => parseMessage(JSON.parse(atob(body))).instanceId,
    );
  await terminate("root", false);
  const reply = terminate("root", true);
  // Each level waits until the worker, played here, has ended the one above.
  for (const id of ["root", "child"]) {
    await waitFor(async () => (await targets()).length > 1 && (await targets()).at(-1) === id);
    const row = (await hub.instances.get(id))!;
    await hub.instances.put({ ...row, runtimeStatus: "Terminated" }, row);
  }
  expect(await reply).toMatchObject({ mayRemain: [{ instanceId: "unstarted" }] });
  await terminate("stopped", true);
  await expect(terminate("done", true)).rejects.toMatchObject({ kind: "gone" });
  expect(await targets()).toEqual(["root", "root", "child", "grandchild", "grandchild"]);
});

describe.concurrent("purge", () => purgeTests(newHub));
describe.concurrent("descendants", () => descendantTests(newHub));
describe.concurrent("listing and status", () => listingTests(newHub));
