import { z } from "zod";
import { MissingResourceError } from "../../storage/errors.js";
import type { Queue } from "../../storage/ports.js";
import type { QueueOptions } from "../config/host-json.js";
import { filled } from "./expressions.js";
import { itemsIn, type BindingType } from "./served-binding.js";

const options = z.object({ queueName: z.string() });

function bytesOf(item: unknown): Buffer {
  if (item instanceof Uint8Array) return Buffer.from(item);
  return Buffer.from(typeof item === "string" ? item : JSON.stringify(item));
}

async function send(queue: Queue, body: string): Promise<void> {
  try {
    await queue.sendBody(body);
  } catch (error) {
    if (!(error instanceof MissingResourceError)) throw error;
    await queue.create();
    await queue.sendBody(body);
  }
}

/** Each item is one message. `wake` tells this process's listeners of that queue. */
export function queueBinding(
  encoding: QueueOptions["messageEncoding"],
  wake: (queueName: string) => void,
): BindingType {
  return {
    async write({ binding, data, storage }, value) {
      const queue = storage.queue(filled(options.parse(binding).queueName, data).toLowerCase());
      for (const item of itemsIn(value)) {
        await send(queue, bytesOf(item).toString(encoding === "none" ? "utf8" : "base64"));
        wake(queue.name);
      }
    },
  };
}
