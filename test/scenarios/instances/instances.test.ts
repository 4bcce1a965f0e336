import { describe, expect, test } from "vitest";
import { sendSignal } from "../../../lib/instances/signals.js";
import { parseMessage } from "../../../lib/hub/queues/messages.js";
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
  expect(await terminate("root", true)).toMatchObject({ mayRemain: [{ instanceId: "unstarted" }] });
  await terminate("root", false);
  await terminate("stopped", true);
  await expect(terminate("done", true)).rejects.toMatchObject({ kind: "gone" });
  const messages = await hub.storage.queue(hub.names.control(0)).peek(32);
  const targets = messages.map(({ body }) => parseMessage(JSON.parse(atob(body))).instanceId);
  expect(targets).toEqual(["root", "child", "grandchild", "root", "grandchild"]);
});

describe.concurrent("purge", () => purgeTests(newHub));
describe.concurrent("descendants", () => descendantTests(newHub));
describe.concurrent("listing and status", () => listingTests(newHub));
