import type { Log } from "../../util/runtime.js";
import { MissingResourceError } from "../../storage/errors.js";
import type { Queue } from "../../storage/ports.js";
import type { QueueOptions } from "../config/host-json.js";
import { inDetail } from "../log.js";
import type { OutputData } from "./functions-core.js";
import type { Invoke, QueueAddress } from "./invoker.js";

export interface QueueOutputParts {
  readonly invoke: Invoke;
  readonly encoding: QueueOptions["messageEncoding"];
  readonly queueAt: (address: QueueAddress) => Queue;
  /** Tells this process's listeners of that queue. */
  readonly wake: (queueName: string) => void;
  readonly log: Log;
}

/** An array is one message an item. */
function messagesIn({ json, bytes, string, int, double }: OutputData): Buffer[] {
  if (json === undefined) return [Buffer.from(bytes ?? Buffer.from(String(string ?? int ?? double)))];
  return [JSON.parse(json) as unknown]
    .flat()
    .map((item) => Buffer.from(typeof item === "string" ? item : JSON.stringify(item)));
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

/** Queue output bindings are written once the handler has returned, and a failed write fails the invocation. */
export function withQueueOutputs({ invoke, encoding, queueAt, wake, log }: QueueOutputParts): Invoke {
  return async (target, ...trigger) => {
    const response = await invoke(target, ...trigger);
    if (!response) return undefined;
    try {
      for (const { name, data } of [
        ...response.outputData,
        { name: "$return", data: response.returnValue },
      ]) {
        const address = target.outputs.get(name);
        if (!address || !data) continue;
        for (const message of messagesIn(data)) {
          await send(queueAt(address), message.toString(encoding === "none" ? "utf8" : "base64"));
          wake(address.queueName);
        }
      }
      return response;
    } catch (error) {
      log.error(`Function "${target.metadata.name}" could not write to its queue: ${inDetail(error)}`);
      return undefined;
    }
  };
}
