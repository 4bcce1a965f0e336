import type { InvocationContextExtraOutputs } from "@azure/functions";
import { isJsonObject } from "../../util/binding-expressions.js";
import { BindingError, returnName, type ActivityBindings } from "./activity-bindings.js";

/** What an activity gave one output binding, in a form that JSON can hold. */
export interface OutputValue {
  readonly name: string;
  readonly encoding: "base64" | "json";
  readonly text: string;
}

const mostOutputBytes = 64 * 1024 * 1024;

/** It tells bytes from other values as `@azure/functions` does. */
function bytesOf(value: unknown): Buffer | undefined {
  if (ArrayBuffer.isView(value)) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  return value instanceof ArrayBuffer ? Buffer.from(value) : undefined;
}

/** The outputs that an activity has set. As in the host, null sets none. */
export function outputValues(
  { activity, outputs }: ActivityBindings,
  set: InvocationContextExtraOutputs,
  returned: unknown,
): OutputValue[] {
  const names = outputs.map(({ options }) => options.name);
  // With no `return` binding, the host gives each field of a returned object to the output of that name.
  const fromResult = new Map(
    names.includes(returnName)
      ? [[returnName, returned]]
      : Object.entries(isJsonObject(returned) ? returned : {}),
  );
  let total = 0;
  return names.flatMap((name): OutputValue[] => {
    const value = fromResult.get(name) ?? set.get(name);
    const content = bytesOf(value) ?? (JSON.stringify(value ?? undefined) as string | undefined);
    if (content === undefined) return [];
    total += Buffer.byteLength(content);
    if (total > mostOutputBytes) {
      throw new BindingError(`The outputs of "${activity}" take more than the limit of 64 MiB.`);
    }
    return typeof content === "string"
      ? [{ name, encoding: "json", text: content }]
      : [{ name, encoding: "base64", text: content.toString("base64") }];
  });
}

export function valueOfOutput({ encoding, text }: OutputValue): unknown {
  return encoding === "json" ? JSON.parse(text) : Buffer.from(text, "base64");
}
