import { forAll } from "../../util/concurrency.js";
import type { TaskHub } from "../../hub/hub.js";
import { MissingResourceError } from "../../storage/errors.js";
import { poisonQueueName } from "../../storage/poison-queue.js";
import type { ReceivedMessage } from "../../storage/ports.js";
import type { ParkedMessages } from "./parked-messages.js";

const leaseSeconds = 120;

/** The official runtime writes plain JSON, which the queue trigger cannot decode and so sets aside at once. */
function isOfficialPlainText(body: string): boolean {
  return body.startsWith('{"$type":"DurableTask.AzureStorage.MessageData"');
}

async function receive(hub: TaskHub, queue: string): Promise<ReceivedMessage[]> {
  try {
    return await hub.storage.queue(queue).receive(32, leaseSeconds);
  } catch (error) {
    // The trigger creates a poison queue when it first needs one.
    if (error instanceof MissingResourceError) return [];
    throw error;
  }
}

/** Deletes each message once it has been acted on. Stops at the deadline; the next call goes on. */
export async function drainQueue(
  hub: TaskHub,
  queue: string,
  deadline: Date,
  act: (body: string) => Promise<void>,
): Promise<void> {
  while (hub.runtime.now() < deadline) {
    const messages = await receive(hub, queue);
    if (messages.length === 0) return;
    await forAll(messages, async (message) => {
      await act(message.body);
      await hub.storage.queue(queue).delete(message);
    });
  }
}

/** Parks what the queue trigger has given up on, unless `settle` says that it has dealt with the message. */
export async function drainPoisonQueue(
  hub: TaskHub,
  parked: ParkedMessages,
  queue: string,
  deadline: Date,
  settle?: (body: string) => Promise<boolean>,
): Promise<void> {
  const poison = poisonQueueName(queue);
  if (poison === undefined) return;
  await drainQueue(hub, poison, deadline, async (body) => {
    if (await settle?.(body)) return;
    if (isOfficialPlainText(body)) await hub.storage.queue(queue).send(body);
    else await parked.park(queue, body, "It is not base64, or it failed on every delivery.");
  });
}
