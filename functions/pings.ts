import { app, output, type InvocationContext } from "@azure/functions";
import { pings } from "../lib/app/current.js";
import { pingCallTo } from "../lib/app/ping-call.js";
import { leftOut } from "../lib/app/registries.js";
import { apiBase, ownOrigin } from "../lib/df/address.js";
import { functionsRunApart } from "../lib/settings/plan.js";
import { ownConnection as connection, readSettings } from "../lib/settings/settings.js";
import { hubNames, ownNames } from "../lib/hub/names.js";

const { hub, partitions } = readSettings(process.env);
const queues = [
  ...Array.from({ length: partitions }, (_, partition) => hubNames(hub).control(partition)),
  hubNames(hub).activities,
  ...Object.values(ownNames(hub).queues),
];
const extraOutputs = queues.map((queueName) => output.storageQueue({ queueName, connection }));

type Handler<Input, Result> = (input: Input, context: InvocationContext) => Promise<Result>;

/** Options for a function that may send messages: when it ends, it wakes the listeners that they wait for. */
export function withPings<Input, Result>(
  handle: Handler<Input, Result>,
): { extraOutputs: typeof extraOutputs; handler: Handler<Input, Result> } {
  return {
    extraOutputs,
    async handler(input, context) {
      const result = await handle(input, context);
      for (const binding of extraOutputs) {
        const ping = pings.take(binding.queueName);
        if (ping !== undefined) context.extraOutputs.set(binding, ping);
      }
      return result;
    },
  };
}

const path = "respool-ping";
export const pingFunction = { name: "respool_ping", route: `${path}/{queue}`, methods: ["POST"] } as const;
const named = output.storageQueue({ queueName: "{queue}", connection });

// It needs no key: it tells nothing, and writes only a ping that this process already owes.
app.http(pingFunction.name, {
  methods: [...pingFunction.methods],
  route: pingFunction.route,
  authLevel: "anonymous",
  extraOutputs: [named],
  handler({ params }, context) {
    const ping = pings.take(params.queue ?? "");
    if (ping !== undefined) context.extraOutputs.set(named, ping);
    return { status: 204 };
  },
});

app.hook.appStart(() => {
  const { env } = process;
  if (functionsRunApart(env) || leftOut.has(pingFunction.name)) return;
  pings.call = pingCallTo(`${apiBase(ownOrigin(env), env)}/${path}`, console);
});
