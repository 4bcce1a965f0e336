import type { InvocationContext } from "@azure/functions";
import type { Environment } from "../../settings/connection.js";
import type { Storage } from "../../storage/ports.js";
import { expressionsIn, fieldsIn } from "../../util/binding-expressions.js";
import { forAll } from "../../util/concurrency.js";
import { invalid } from "../../util/errors.js";
import type { Runtime } from "../../util/runtime.js";
import { connectionSetting, expandSettings } from "../config/app-settings.js";
import type { Binding, FunctionMetadata, OutputData } from "../invocation/functions-core.js";
import type { Invoke, Invoker } from "../invocation/invoker.js";
import { inDetail, oneLine } from "../log.js";
import { bindingDataOf } from "./expressions.js";
import { outputValue, type BindingData, type BindingType, type BindingUse } from "./served-binding.js";

export interface BindingParts {
  readonly invoker: Pick<Invoker, "run">;
  /** By the name of the type, in lower case. */
  readonly types: ReadonlyMap<string, BindingType>;
  readonly account: (setting: string) => Storage;
  readonly settings: Environment;
  readonly runtime: Runtime;
}

/** All but the trigger and the HTTP reply, which the listeners serve. */
function extraBindings({ bindings }: FunctionMetadata): [string, Binding][] {
  return Object.entries(bindings).filter(([, { type }]) => !/trigger$|^http$/i.test(type));
}

function typeOf({ types }: BindingParts, binding: Binding): BindingType | undefined {
  const type = types.get(binding.type.toLowerCase());
  return binding.sdkBinding || (binding.direction === "in" && !type?.read) ? undefined : type;
}

function notServed({ type, sdkBinding, direction }: Binding): string {
  const what = sdkBinding ? "SDK-type binding" : `${type} ${direction}put`;
  return `The local host serves blob, queue and table bindings, and no ${what}. Run the app on the Azure Functions host to use it.`;
}

/** One line for each binding that the local host cannot serve. The app loads all the same. */
export function unservedBindings(parts: BindingParts, functions: readonly FunctionMetadata[]): string[] {
  return functions.flatMap((metadata) =>
    extraBindings(metadata)
      .filter(([, binding]) => !typeOf(parts, binding))
      .map(
        ([, binding]) =>
          `Function "${metadata.name}" will fail when it uses this binding. ${notServed(binding)}`,
      ),
  );
}

/** The error is thrown into the function's own code, so that an activity passes the reason on to its orchestrator. */
function failOnUse(
  { extraInputs, extraOutputs }: InvocationContext,
  unserved: ReadonlyMap<string, Binding>,
): void {
  function served(bindingOrName: string | { name: string }): string {
    const name = typeof bindingOrName === "string" ? bindingOrName : bindingOrName.name;
    const binding = unserved.get(name);
    if (binding) throw new Error(notServed(binding));
    return name;
  }
  const [get, set] = [extraInputs.get.bind(extraInputs), extraOutputs.set.bind(extraOutputs)];
  Object.assign(extraInputs, { get: (input: string) => get(served(input)) });
  Object.assign(extraOutputs, { set: (output: string, value: unknown) => set(served(output), value) });
}

/** As on Azure, a binding's settings and connection are looked up only when it is used. */
async function use<T>(
  parts: BindingParts,
  declared: Binding,
  data: BindingData,
  act: (type: BindingType, use: BindingUse) => Promise<T> | undefined,
): Promise<T | undefined> {
  const { settings, account } = parts;
  const type = typeOf(parts, declared);
  try {
    if (!type) throw new Error(notServed(declared));
    const expanded = Object.entries(declared).map(([name, value]) => [
      name,
      typeof value === "string" ? expandSettings(value, settings) : value,
    ]);
    const binding = Object.fromEntries(expanded) as Binding;
    const named = typeof binding.connection === "string" ? binding.connection : "";
    return await act(type, { binding, data, storage: account(connectionSetting(named, settings)) });
  } catch (error) {
    throw invalid(
      "binding-failed",
      `Its ${declared.type} ${declared.direction}put failed: ${oneLine(error)}`,
      "",
    );
  }
}

function hasExpressions(binding: Binding): boolean {
  return Object.values(binding).some((value) => typeof value === "string" && expressionsIn(value).length > 0);
}

/**
 * Reads a function's inputs before its handler, and writes its outputs after it, all at once. A binding that fails
 * fails the invocation, and as on Azure the function's code never hears of it.
 */
export function withBindings(parts: BindingParts): Invoke {
  const { invoker, runtime } = parts;
  const invoke: Invoke = async (target, value, metadata = {}) => {
    const bindings = new Map(extraBindings(target.metadata));
    const unserved = new Map([...bindings].filter(([, binding]) => !typeOf(parts, binding)));
    const inputs = [...bindings].filter(([name, { direction }]) => direction === "in" && !unserved.has(name));
    let known: BindingData | undefined;
    const data = (): BindingData =>
      (known ??= bindingDataOf({ functionName: target.metadata.name, now: runtime.now(), value, metadata }));

    const inputData = await forAll(inputs, async ([name, binding]) => ({
      name,
      data: await use(parts, binding, data(), (type, used) => type.read?.(used)),
    }));
    // The real host passes a message's fields on to every function. Doing so here would slow the engine's own.
    const fields = [...bindings.values()].some(hasExpressions) ? fieldsIn(value.string ?? "") : [];
    const added = fields.map(([name, field]): [string, OutputData] => [
      name,
      { json: JSON.stringify(field) },
    ]);
    const response = await invoker.run(target, {
      inputData: [{ name: target.triggerKey, data: value }, ...inputData],
      triggerMetadata: { ...metadata, ...Object.fromEntries(added) },
      // The real host begins a span under the caller's. This one makes none, so the function gets the caller's own.
      traceContext: {
        traceParent: value.http?.headers.traceparent,
        traceState: value.http?.headers.tracestate,
      },
      prepare: unserved.size > 0 ? (context) => failOnUse(context, unserved) : undefined,
    });

    await forAll(
      [...response.outputData, { name: "$return", data: response.returnValue }],
      async (output) => {
        const binding = bindings.get(output.name);
        const written = binding && output.data && outputValue(output.data);
        if (binding && written !== undefined && written !== null)
          await use(parts, binding, data(), (type, used) => type.write(used, written));
      },
    );
    return response;
  };
  return (target, ...trigger) =>
    invoke(target, ...trigger).catch((error: unknown) => {
      runtime.log.error(`Function "${target.metadata.name}" failed: ${inDetail(error)}`);
      return undefined;
    });
}
