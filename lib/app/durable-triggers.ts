// `app.generic` with one of `df.trigger.*` is another way to write `df.app.*`.
import azure from "@azure/functions";
import type { FunctionOptions, FunctionTrigger } from "@azure/functions";
import type { RegisteredMetadata } from "../routing/http-functions.js";
import { invalid } from "../util/errors.js";

const kinds = ["orchestration", "activity", "entity"] as const;
export type DurableKind = (typeof kinds)[number];

/** It has the official trigger's type and name. The mark tells it from one that is meant for the official extension. */
export function durableTrigger<Kind extends DurableKind>(
  kind: Kind,
): FunctionTrigger & { type: `${Kind}Trigger` } {
  const type = `${kind}Trigger` as const;
  return { ...azure.trigger.generic({ type }), type, respool: kind };
}

export type DurableOptions = Partial<Omit<FunctionOptions, "handler">> & { readonly handler?: unknown };

export interface DurableRegistration {
  readonly kind: DurableKind;
  readonly options: DurableOptions;
}

/** Turns what the library hands the language worker back into options. Nothing if the trigger is not one of ours. */
export function durableRegistration(
  { name, bindings }: RegisteredMetadata,
  handler: unknown,
): DurableRegistration | undefined {
  const { $return: returned, ...named } = bindings as Record<string, FunctionTrigger>;
  const all = Object.values(named);
  const trigger = all.find((binding) => binding.respool !== undefined);
  const kind = kinds.find((each) => each === trigger?.respool);
  if (!kind) return undefined;
  if (kind !== "activity" && typeof handler === "function" && handler.length > 1) {
    const remedy = `Give it the handler that df.app.${kind}() takes, which has the context as its only parameter.`;
    const message = `The handler of "${name}" takes the official extension's raw trigger value, which Respool does not make.`;
    throw invalid("unsupported", `${message} ${remedy}`, remedy);
  }
  const extra = (direction: string): FunctionTrigger[] =>
    all.filter((binding) => binding !== trigger && binding.direction === direction);
  return {
    kind,
    options: { handler, trigger, extraInputs: extra("in"), extraOutputs: extra("out"), return: returned },
  };
}
