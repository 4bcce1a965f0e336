// The functions that carry activities' bindings.
import { app } from "@azure/functions";
import { registry } from "../lib/app/registries.js";
import { functionNames } from "../lib/engine/bindings/activity-bindings.js";
import { activityQueues } from "../lib/hub/names.js";
import { ownConnection as connection, readSettings } from "../lib/settings/settings.js";
import { poisonQueueName } from "../lib/storage/poison-queue.js";
import { invalid } from "../lib/util/errors.js";
import { withPings } from "./pings.js";
import { handlerOf } from "./queues.js";

const { hub } = readSettings(process.env);

registry.watchBindings(({ activity, inputs, outputs }) => {
  const names = functionNames(activity);
  const { run, write } = activityQueues(hub, activity);
  // A failed input shows only in the poison queue, so without one its orchestrator would wait for ever.
  if (poisonQueueName(run) === undefined) {
    const message = `"${activity}" has bindings, which need a RESPOOL_HUB of at most 45 characters.`;
    throw invalid("invalid-setting", message, "Use a hub with a shorter name.");
  }
  app.storageQueue(names.run, {
    queueName: run,
    connection,
    extraInputs: inputs.map(({ options }) => options),
    ...withPings(handlerOf(run, (to, body, delivery) => to.engine.handleBoundActivity(body, delivery))),
  });
  if (outputs.length === 0) return;
  app.storageQueue(names.write, {
    queueName: write,
    connection,
    extraOutputs: outputs.map(({ options }) => options),
    handler: handlerOf(write, (to, body, delivery) => to.engine.handleOutputs(body, delivery)),
  });
});
