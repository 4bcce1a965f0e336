import type { ReactNode } from "react";

interface FieldProps<Value> {
  readonly label: string;
  readonly value: Value;
  readonly onChange: (value: Value) => void;
}

interface TextProps extends FieldProps<string> {
  readonly placeholder?: string;
  readonly required?: boolean;
}

export function TextField({ label, onChange, ...rest }: TextProps): ReactNode {
  return (
    <label className="field">
      {label}
      <input {...rest} autoComplete="off" onChange={({ target }) => onChange(target.value)} />
    </label>
  );
}

/** Why the text is not JSON, if it is not. */
export function jsonFault(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch {
    return "This is not JSON yet. Put text in double quotes.";
  }
}

export function JsonField({ label, value, onChange }: FieldProps<string>): ReactNode {
  const fault = jsonFault(value);
  return (
    <div>
      <label className="field">
        {label}
        <textarea
          value={value}
          rows={Math.min(10, value.split("\n", 10).length + 1)}
          spellCheck={false}
          aria-invalid={fault !== undefined}
          onChange={({ target }) => onChange(target.value)}
        />
      </label>
      {fault && <p className="quiet">{fault}</p>}
    </div>
  );
}

export function CheckField({ label, value, onChange }: FieldProps<boolean>): ReactNode {
  return (
    <label className="check">
      <input type="checkbox" checked={value} onChange={({ target }) => onChange(target.checked)} />
      {label}
    </label>
  );
}

export function ChoiceField<Value extends string>(
  props: FieldProps<Value> & { choices: Readonly<Partial<Record<Value, string>>> },
): ReactNode {
  const { label, value, choices, onChange } = props;
  return (
    <label className="field">
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={({ target }) => onChange(target.value as Value)}>
        {Object.entries(choices).map(([choice, text]) => (
          <option key={choice} value={choice}>
            {text as string}
          </option>
        ))}
      </select>
    </label>
  );
}
