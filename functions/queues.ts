import { app, type InvocationContext } from "@azure/functions";
import type { App } from "../lib/app/app.js";
import { currentApp, pings } from "../lib/app/current.js";
import { isPing } from "../lib/engine/bindings/binding-messages.js";
import type { Trigger } from "../lib/engine/engine.js";
import { ownConnection, readSettings } from "../lib/settings/settings.js";
import { hubNames, ownNames } from "../lib/hub/names.js";
import { withPings } from "./pings.js";

/** The handler of one of Respool's queue functions. */
export function handlerOf(
  queue: string,
  handle: (to: App, body: unknown, delivery: Required<Trigger>) => Promise<void>,
): (body: unknown, invocation: InvocationContext) => Promise<void> {
  return async (body, invocation) => {
    pings.heard(queue);
    if (isPing(body)) return;
    const dequeueCount = Number(invocation.triggerMetadata?.dequeueCount);
    await handle(await currentApp(), body, { queue, dequeueCount, invocation });
  };
}

function listen(
  name: string,
  queue: string,
  handle: (to: App, body: unknown, delivery: Trigger) => Promise<void>,
): void {
  app.storageQueue(name, {
    queueName: queue,
    connection: ownConnection,
    ...withPings(handlerOf(queue, handle)),
  });
}

const { hub, partitions } = readSettings(process.env);

for (let partition = 0; partition < partitions; partition++) {
  const name = `respool_control_${String(partition).padStart(2, "0")}`;
  listen(name, hubNames(hub).control(partition), (to, body, delivery) =>
    to.engine.handleControl(body, delivery),
  );
}
listen("respool_activities", hubNames(hub).activities, (to, body, delivery) =>
  to.engine.handleActivity(body, delivery),
);
listen("respool_operations", ownNames(hub).queues.operations, (to, body) => to.operations.handle(body));
listen("respool_tablescan", ownNames(hub).queues.scans, (to, body, delivery) =>
  to.scans.handle(body, delivery),
);
