// The `{…}` expressions in a binding's options, as the WebJobs SDK reads them.

export interface Expression {
  /** Such as `["order", "id"]`. Letter case does not count. */
  readonly path: readonly string[];
  readonly format?: string;
}

/** The host supplies these, unless the trigger's data has the same name. */
export const builtInNames = ["sys", "datetime", "rand-guid"];

const token = /\{\{|\}\}|\{([\p{L}_][\p{L}\p{N}\p{M}_.-]*)(?::([^{}]*))?\}/gu;

/** Replaces each expression. A doubled brace stands for a single one. */
export function fillExpressions(
  template: string,
  valueOf: (expression: Expression, offset: number, length: number) => string,
): string {
  return template.replace(
    token,
    (all, name: string | undefined, format: string | undefined, offset: number) =>
      name === undefined ? all.charAt(0) : valueOf({ path: name.split("."), format }, offset, all.length),
  );
}

export function expressionsIn(template: string): Expression[] {
  const found: Expression[] = [];
  fillExpressions(template, (expression) => String(found.push(expression)));
  return found;
}

export function isJsonObject(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * What the Functions host adds to the binding data when a trigger's value is a JSON object: its fields, but for
 * arrays and nulls. They replace the trigger's own data of the same name.
 */
export function fieldsIn(triggerText: string): [string, unknown][] {
  try {
    const json: unknown = JSON.parse(triggerText);
    const fields = isJsonObject(json) ? Object.entries(json) : [];
    return fields.filter(([, value]) => value !== null && !Array.isArray(value));
  } catch {
    return [];
  }
}

/** Of two entries with one name, the later counts. */
export function valueAt(data: readonly (readonly [string, unknown])[], path: readonly string[]): unknown {
  const named = (wanted: string) => (entry: readonly [string, unknown]) =>
    entry[0].toLowerCase() === wanted.toLowerCase();
  const [root = "", ...inner] = path;
  return inner.reduce(
    (value, name) => {
      const fields = isJsonObject(value) ? Object.entries(value) : [];
      return (fields.find(([key]) => key === name) ?? fields.find(named(name)))?.[1];
    },
    data.findLast(named(root))?.[1],
  );
}
