import { expect, test } from "vitest";
import { SharedMessage, shareMessages } from "../../../lib/engine/activities/shared-messages.js";
import { Registry } from "../../../lib/engine/registry.js";
import { messageText, parseMessage } from "../../../lib/hub/queues/messages.js";
import { derivedId } from "../../../lib/util/runtime.js";
import { boot } from "../../simulation/engine/app.js";
import { noFaults, World } from "../../simulation/world.js";

const timestamp = "2025-01-01T00:00:00.000Z";
const callsOf = (count, input = "[1]") =>
  Array.from({ length: count }, (_, taskId) => ({
    message: {
      id: derivedId(taskId),
      instanceId: "wide",
      executionId: "e0",
      event: { type: "TaskScheduled", timestamp, taskId, name: "step", input },
    },
  }));
const taskIdsIn = ({ event, others = [] }) => [event.taskId, ...others.map((other) => other.event.taskId)];

test.each([
  [96, "[1]", 96],
  [97, "[1]", 49],
  [10_000, "[1]", 313],
  [1000, JSON.stringify(['"é'.repeat(2000)]), 334],
])("%i calls (%#) are each sent once, in messages that fit the queue", (count, input, messages) => {
  const texts = shareMessages(callsOf(count, input), 96).map(({ message }) => messageText(message));
  expect(texts).toHaveLength(messages);
  expect(Math.max(...texts.map((text) => Buffer.byteLength(text)))).toBeLessThan(46_080);
  expect(texts.flatMap((text) => taskIdsIn(parseMessage(JSON.parse(text))))).toEqual([
    ...Array(count).keys(),
  ]);
});

test("calls behind a slow one go on alone, and a redelivery leaves them to their own messages", async () => {
  const world = new World(1, noFaults);
  const { hub, engine } = boot(world, new Registry());
  await engine.prepare();
  const [{ message }] = shareMessages(callsOf(5), 1);
  async function handled(redelivered) {
    const taskIds = [];
    const run = new SharedMessage(hub, message).run(redelivered, async ({ event }, timed) => {
      taskIds.push(event.taskId);
      await timed(() => world.runtime.sleep(event.taskId === 2 ? 60_000 : 1));
    });
    await world.drive(run);
    return taskIds;
  }

  expect(await handled(false)).toEqual([0, 1, 2]);
  expect(await handled(true)).toEqual([0, 1, 2]);
  const alone = await hub.storage.queue(hub.names.activities).receive(32, 30);
  const parsed = alone.map(({ body }) => parseMessage(JSON.parse(Buffer.from(body, "base64").toString())));
  expect(parsed.map(taskIdsIn).sort()).toEqual([[3], [4]]);
  expect(parsed.map(({ id }) => id).sort()).toEqual([derivedId(3), derivedId(4)].sort());
});
