import { output, type InvocationContext } from "@azure/functions";
import { pings } from "../lib/app/current.js";
import { ping } from "../lib/app/pings.js";
import { ownConnection, readSettings } from "../lib/settings/settings.js";
import { hubNames, ownNames } from "../lib/hub/names.js";

const { hub, partitions } = readSettings(process.env);
const queues = [
  ...Array.from({ length: partitions }, (_, partition) => hubNames(hub).control(partition)),
  hubNames(hub).activities,
  ...Object.values(ownNames(hub).queues),
];
const extraOutputs = queues.map((queueName) => output.storageQueue({ queueName, connection: ownConnection }));

type Handler<Input, Result> = (input: Input, context: InvocationContext) => Promise<Result>;

/** Options for a function that may send messages: when it ends, it wakes the listeners that they wait for. */
export function withPings<Input, Result>(
  handle: Handler<Input, Result>,
): { extraOutputs: typeof extraOutputs; handler: Handler<Input, Result> } {
  return {
    extraOutputs,
    async handler(input, context) {
      const result = await handle(input, context);
      const due = pings.due();
      for (const binding of extraOutputs) {
        if (due.includes(binding.queueName)) context.extraOutputs.set(binding, ping);
      }
      return result;
    },
  };
}
