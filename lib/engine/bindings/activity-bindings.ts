import type { FunctionInput, FunctionOutput } from "@azure/functions";
import { settingIn, type Environment } from "../../settings/connection.js";
import { expressionsIn } from "../../util/binding-expressions.js";
import { invalid } from "../../util/errors.js";
import { derivedId } from "../../util/runtime.js";

export interface Binding {
  /** As the app declared it. */
  readonly options: FunctionInput | FunctionOutput;
  /** What its expressions name. */
  readonly paths: readonly (readonly string[])[];
}

export interface ActivityBindings {
  readonly activity: string;
  /** An expression can name the whole input by it. */
  readonly triggerName: string;
  readonly inputs: readonly Binding[];
  /** The `return` binding is among them, under `returnName`. */
  readonly outputs: readonly Binding[];
  /** Differs when a deployment has changed the bindings. */
  readonly signature: string;
}

export interface DeclaredBindings {
  readonly triggerName: string;
  readonly inputs: readonly FunctionInput[];
  readonly outputs: readonly FunctionOutput[];
  readonly returned?: FunctionOutput;
}

export const returnName = "respoolReturn";

/** The host expands `%SETTING%` first, so a setting can hold expressions too. */
function bindingOf(options: Binding["options"], env: Environment): Binding {
  const paths = Object.values(options)
    .filter((value) => typeof value === "string")
    .map((text) => text.replace(/%([^%]+)%/g, (all, name: string) => settingIn(env, name) ?? all))
    .flatMap(expressionsIn)
    .map(({ path }) => path);
  return { options, paths };
}

/** Nothing for an activity that has none. */
export function activityBindings(
  activity: string,
  { triggerName, returned, ...declared }: DeclaredBindings,
  env: Environment,
): ActivityBindings | undefined {
  const written = [...declared.outputs, ...(returned ? [{ ...returned, name: returnName }] : [])];
  const inputs = declared.inputs.map((options) => bindingOf(options, env));
  const outputs = written.map((options) => bindingOf(options, env));
  const all = [...inputs, ...outputs];
  if (all.length === 0) return undefined;
  // The host would let that value replace the queue trigger's count, by which crashes and failures are known.
  if (all.some(({ paths }) => paths.some(([root]) => root?.toLowerCase() === "dequeuecount"))) {
    const remedy = "Write {data.dequeueCount} instead.";
    const message = `A binding of "${activity}" names {dequeueCount}, which Respool's queue trigger needs. ${remedy}`;
    throw invalid("unsupported", message, remedy);
  }
  const signature = derivedId(activity.toLowerCase(), triggerName, JSON.stringify([inputs, outputs]));
  return { activity, triggerName, inputs, outputs, signature };
}

/** The app's functions that carry an activity's bindings: one runs it with its inputs, one writes its outputs. */
export function functionNames(activity: string): { readonly run: string; readonly write: string } {
  const name = /^[\w-]{1,100}$/.test(activity) ? activity : derivedId(activity);
  return { run: `respool_run_${name}`, write: `respool_write_${name}` };
}

/** An orchestrator sees this name in the failure. */
export class BindingError extends Error {
  override readonly name = "BindingError";
}

/** The host tells the language worker nothing of a binding that failed, so the cause is only in its log. */
export function hostFailure({ activity, inputs, outputs }: ActivityBindings, step: "run" | "write"): string {
  const [verb, bindings] = step === "run" ? ["read the input", inputs] : ["write the output", outputs];
  const types = [...new Set(bindings.map(({ options }) => options.type))].join(", ");
  return (
    `The Functions host could not ${verb} bindings of "${activity}" (${types}). ` +
    `Its log for the function ${functionNames(activity)[step]} has the cause.`
  );
}
