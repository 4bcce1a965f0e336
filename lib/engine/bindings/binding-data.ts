import { builtInNames, fieldsIn, valueAt } from "../../util/binding-expressions.js";
import { BindingError, type ActivityBindings, type Binding } from "./activity-bindings.js";

export type BindingData = Record<string, unknown>;

/** It travels in a queue message, beside the call or a pointer to it. */
const mostDataBytes = 32 * 1024;

export interface Call {
  readonly instanceId: string;
  /** As a `TaskScheduled` event holds it: a JSON array of one item. */
  readonly input?: string;
}

/** What the official activity trigger offers, and then what the host adds from the trigger's value. */
function offeredData(triggerName: string, { instanceId, input = "[]" }: Call): [string, unknown][] {
  const [data = null] = JSON.parse(input) as unknown[];
  const text = typeof data === "string" ? data : JSON.stringify(data);
  return [
    ["instanceId", instanceId],
    [triggerName, data === null ? null : text],
    ["data", data],
    ...fieldsIn(text),
  ];
}

// With no prototype, since an expression can name `__proto__`.
const newData = (): BindingData => Object.create(null) as BindingData;

function put(into: BindingData, [name = "", ...inner]: readonly string[], value: unknown): void {
  if (inner.length === 0) into[name] = value;
  else put((into[name] ??= newData()) as BindingData, inner, value);
}

/**
 * The fields that a queue message needs for the host to fill these bindings' expressions as it would on the official
 * runtime. It has only what they name, so a large input still fits, and no other field hides the trigger's own data.
 * A name with no value throws, or else `{id}` would quietly be the queue message's id.
 */
export function bindingData(
  { activity, triggerName }: ActivityBindings,
  bindings: readonly Binding[],
  call: Call,
): BindingData {
  const offered = offeredData(triggerName, call);
  const data = newData();
  for (const { options, paths } of bindings) {
    for (const path of paths) {
      // The host keeps one value for all the spellings of a first name.
      const root = (path[0] ?? "").toLowerCase();
      if (builtInNames.includes(root) && valueAt(offered, [root]) === undefined) continue;
      const value = valueAt(offered, path);
      if (!["string", "number", "boolean"].includes(typeof value)) {
        throw new BindingError(
          `The ${options.type} binding of "${activity}" needs {${path.join(".")}}, ` +
            "and the activity's input has no text, number or boolean there.",
        );
      }
      put(data, [root, ...path.slice(1)], value);
    }
  }
  const bytes = Buffer.byteLength(JSON.stringify(data));
  if (bytes <= mostDataBytes) return data;
  throw new BindingError(
    `The values that the bindings of "${activity}" name take ${bytes} bytes; the limit is ${mostDataBytes}.`,
  );
}
