// Files orchestrators, activities and entities with the engine. The Functions host never hears of them.
import type { EntityHandler, OrchestrationHandler } from "durable-functions";
import { activityBindings } from "../engine/bindings/activity-bindings.js";
import type { ActivityHandler, Registry } from "../engine/registry.js";
import type { Environment } from "../settings/connection.js";
import { invalid } from "../util/errors.js";
import { durableTrigger, type DurableKind, type DurableOptions } from "./durable-triggers.js";

const refusals = {
  orchestration: "an orchestrator must do no I/O, since it is replayed",
  entity: "Respool runs entities inside its own functions, which the host gives no bindings of theirs",
};

export function addDurableFunction(
  registry: Registry,
  kind: DurableKind,
  name: string,
  options: DurableOptions | undefined,
  env: Environment,
): void {
  if (typeof options?.handler !== "function") {
    throw new TypeError(`"${name}" has no handler. Register it with { handler: yourFunction }.`);
  }
  const { handler, trigger = durableTrigger(kind), extraInputs = [], extraOutputs: outputs = [] } = options;
  const inputs = extraInputs.filter(({ type }) => type !== "durableClient");
  if (kind === "activity") {
    const declared = { triggerName: trigger.name, inputs, outputs, returned: options.return };
    return registry.addActivity(name, handler as ActivityHandler, activityBindings(name, declared, env));
  }
  const binding = [...inputs, ...outputs, options.return].at(0);
  if (binding) {
    const remedy = kind === "entity" ? "Use that service's SDK." : "Move the binding to an activity.";
    throw invalid(
      "unsupported",
      `"${name}" has a ${binding.type} binding, but ${refusals[kind]}. ${remedy}`,
      remedy,
    );
  }
  if (kind === "entity") registry.addEntity(name, handler as EntityHandler<unknown>);
  else registry.addOrchestration(name, handler as OrchestrationHandler);
}
