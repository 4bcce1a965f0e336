import type { Storage } from "../../storage/ports.js";
import type { Binding, OutputData } from "../invocation/functions-core.js";

/** Names and values. Of two entries with one name, the later counts. */
export type BindingData = readonly (readonly [string, unknown])[];

/** One binding in one invocation. */
export interface BindingUse {
  /** With its settings expanded, and its expressions still in place. */
  readonly binding: Binding;
  readonly data: BindingData;
  /** The account of its `connection`. */
  readonly storage: Storage;
}

/** How the local host serves one type of binding. An input that is not there is `{}`. */
export interface BindingType {
  read?(use: BindingUse): Promise<OutputData>;
  write(use: BindingUse, value: unknown): Promise<void>;
}

/** What a function gave an output, as the real host takes it from the language worker. */
export function outputValue({ json, bytes, string, int, double }: OutputData): unknown {
  return json === undefined ? (bytes ?? string ?? int ?? double) : JSON.parse(json);
}

/** For an output that takes several items. Text that looks like a JSON object or array is read as one. */
export function itemsIn(value: unknown): unknown[] {
  const looksLikeJson = typeof value === "string" && /^\s*(\{.*\}|\[.*\])\s*$/s.test(value);
  return [looksLikeJson ? (JSON.parse(value) as unknown) : value].flat();
}
