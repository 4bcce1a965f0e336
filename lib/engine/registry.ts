import type { InvocationContext } from "@azure/functions";
import type { EntityHandler, ExceptionPropertiesProvider, OrchestrationHandler } from "durable-functions";
import { activityQueues } from "../hub/names.js";
import type { Versioning } from "../settings/settings.js";
import { invalid } from "../util/errors.js";
import type { ActivityBindings } from "./bindings/activity-bindings.js";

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
  /** Which version this code is, and which instances it may run. */
  versioning: Versioning = { match: "None", failure: "Reject" };
  private readonly orchestrations = new Map<string, Registered<OrchestrationHandler>>();
  private readonly activities = new Map<string, Registered<ActivityHandler>>();
  private readonly entities = new Map<string, Registered<EntityHandler<unknown>>>();
  private readonly bindings = new Map<string, ActivityBindings>();
  private onBindings: ((added: ActivityBindings) => void) | undefined;

  addOrchestration(name: string, handler: OrchestrationHandler): void {
    add(this.orchestrations, name, handler);
  }

  addActivity(name: string, handler: ActivityHandler, bindings?: ActivityBindings): void {
    add(this.activities, name, handler);
    if (!bindings) return;
    const queueOf = (activity: string): string => activityQueues("", activity).run;
    const twin = this.allBindings().find(({ activity }) => queueOf(activity) === queueOf(name));
    if (twin) {
      const message = `The names "${name}" and "${twin.activity}" have the same hash, and so the same queue.`;
      throw invalid("duplicate-function", message, "Rename one of them.");
    }
    this.bindings.set(name.toLowerCase(), bindings);
    this.onBindings?.(bindings);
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

  /** An activity's bindings, if it has any. With a signature, only if they are still those. */
  bindingsFor(of: { readonly activity: string; readonly signature?: string }): ActivityBindings | undefined {
    const bindings = this.bindings.get(of.activity.toLowerCase());
    return of.signature === undefined || of.signature === bindings?.signature ? bindings : undefined;
  }

  allBindings(): ActivityBindings[] {
    return [...this.bindings.values()];
  }

  /** Calls the listener for each activity with bindings, those still to come included. */
  watchBindings(listener: (added: ActivityBindings) => void): void {
    this.onBindings = listener;
    for (const each of this.bindings.values()) listener(each);
  }

  orchestrationNames(): string[] {
    return Array.from(this.orchestrations.values(), ({ name }) => name).sort();
  }
}
