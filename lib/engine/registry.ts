import type { InvocationContext } from "@azure/functions";
import type { EntityHandler, ExceptionPropertiesProvider, OrchestrationHandler } from "durable-functions";
import { invalid } from "../util/errors.js";

export type ActivityHandler = (input: never, context: InvocationContext) => unknown;

export interface Registered<Handler> {
  /** As the app spelled it. */
  readonly name: string;
  readonly handler: Handler;
}

function add<Handler>(known: Map<string, Registered<Handler>>, name: string, handler: Handler): void {
  if (known.has(name.toLowerCase())) {
    throw invalid(
      "duplicate-function",
      `The name "${name}" is registered twice.`,
      "Give each function its own name. Letter case does not tell names apart.",
    );
  }
  known.set(name.toLowerCase(), { name, handler });
}

/** The app's orchestrators, activities and entities. As in Azure Functions, names match in any letter case. */
export class Registry {
  exceptionProperties?: ExceptionPropertiesProvider;
  private readonly orchestrations = new Map<string, Registered<OrchestrationHandler>>();
  private readonly activities = new Map<string, Registered<ActivityHandler>>();
  private readonly entities = new Map<string, Registered<EntityHandler<unknown>>>();

  addOrchestration(name: string, handler: OrchestrationHandler): void {
    add(this.orchestrations, name, handler);
  }

  addActivity(name: string, handler: ActivityHandler): void {
    add(this.activities, name, handler);
  }

  addEntity(name: string, handler: EntityHandler<unknown>): void {
    add(this.entities, name, handler);
  }

  entity(name: string): Registered<EntityHandler<unknown>> | undefined {
    return this.entities.get(name.toLowerCase());
  }

  orchestration(name: string): Registered<OrchestrationHandler> | undefined {
    return this.orchestrations.get(name.toLowerCase());
  }

  activity(name: string): Registered<ActivityHandler> | undefined {
    return this.activities.get(name.toLowerCase());
  }

  orchestrationNames(): string[] {
    return Array.from(this.orchestrations.values(), ({ name }) => name).sort();
  }
}
