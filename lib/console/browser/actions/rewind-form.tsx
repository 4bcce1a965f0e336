import type { ReactNode } from "react";
import type { EveryRewindField } from "../../../api/rewind-options.js";
import { JsonText } from "../../../util/json.js";
import { CheckField, ChoiceField, JsonField, jsonFault, TextField } from "../parts/fields.js";

export interface RewindForm {
  readonly point: "failure" | "start" | "end" | "step";
  readonly outcome: "run" | "result" | "error";
  readonly result: string;
  readonly error: string;
  /** Nothing unless it is to be corrected. */
  readonly input?: string;
  readonly suspended: boolean;
  readonly keepResults: boolean;
  readonly events: "default" | "keep" | "drop";
  readonly timers: "restart" | "keep";
  readonly children: "resume" | "restart";
  readonly force: boolean;
  readonly sendersStopped: boolean;
}

export const plainRewind: RewindForm = {
  ...{
    point: "failure",
    outcome: "run",
    result: "",
    error: "",
    events: "default",
    timers: "restart",
    children: "resume",
  },
  ...{ suspended: false, keepResults: true, force: false, sendersStopped: false },
};

/** The request's fields, or nothing while the form is incomplete. */
export function fieldsOf(form: RewindForm, index?: number): EveryRewindField | undefined {
  const { point, outcome, result, error, input, events, ...same } = form;
  const values = [outcome === "result" ? result : undefined, input];
  if (
    values.some((text) => text !== undefined && jsonFault(text)) ||
    (outcome === "error" && error.trim() === "")
  )
    return undefined;
  const [exactResult, exactInput] = values.map((text) =>
    text === undefined ? undefined : new JsonText(text),
  );
  return {
    ...same,
    to: point === "step" ? { index } : point,
    result: exactResult,
    input: exactInput,
    error: outcome === "error" ? error : undefined,
    keepEvents: events === "default" ? undefined : events === "keep",
  };
}

interface OverrideProps {
  readonly form: Pick<RewindForm, "force" | "sendersStopped">;
  readonly set: (change: Partial<OverrideProps["form"]>) => void;
  /** The code of a refusal or a warning. With "any", both are offered. */
  readonly asked?: string;
}

const forceable = [
  "any",
  "needs-force",
  "still-running",
  "ancestor-settled",
  "input-unchecked",
  "new-results",
];

/** They set a safeguard aside, so they appear only once that safeguard has spoken. */
export function Overrides({ form: { force, sendersStopped }, set, asked = "" }: OverrideProps): ReactNode {
  return (
    <>
      {(force || forceable.includes(asked)) && (
        <CheckField
          label="Force it, in spite of the refusal"
          value={force}
          onChange={(on) => set({ force: on })}
        />
      )}
      {(sendersStopped || ["any", "events-at-risk"].includes(asked)) && (
        <CheckField
          label="Nothing is sending events or signals to it"
          value={sendersStopped}
          onChange={(on) => set({ sendersStopped: on })}
        />
      )}
    </>
  );
}

interface FormProps {
  readonly form: RewindForm;
  readonly set: (change: Partial<RewindForm>) => void;
  /** The step that the reader chose, if any. */
  readonly step?: string;
  /** As JSON. A bulk rewind has no one input to correct. */
  readonly presentInput?: string;
  readonly children?: ReactNode;
}

export function RewindFields({ form, set, step, presentInput, children }: FormProps): ReactNode {
  const points = {
    ...(step !== undefined && { step: `Just before ${step}` }),
    failure: "The failure",
    start: "The start",
    end: "Just before its ending",
  };
  const outcomes = {
    run: "Runs again",
    result: "Gets a result that I supply",
    error: "Gets an error that I supply",
  };
  return (
    <>
      <div className="fields">
        <ChoiceField
          label="Go back to"
          value={form.point}
          choices={points}
          onChange={(point) => set({ point })}
        />
        <ChoiceField
          label="The step there"
          value={form.outcome}
          choices={outcomes}
          onChange={(outcome) => set({ outcome })}
        />
      </div>
      {form.outcome === "result" && (
        <JsonField label="Result, as JSON" value={form.result} onChange={(result) => set({ result })} />
      )}
      {form.outcome === "error" && (
        <TextField label="Error message" value={form.error} onChange={(error) => set({ error })} />
      )}
      <div className="fields">
        {presentInput !== undefined && (
          <CheckField
            label="Correct the input"
            value={form.input !== undefined}
            onChange={(on) => set({ input: on ? presentInput : undefined })}
          />
        )}
        <CheckField
          label="Leave it suspended"
          value={form.suspended}
          onChange={(suspended) => set({ suspended })}
        />
      </div>
      {form.input !== undefined && (
        <JsonField label="Input, as JSON" value={form.input} onChange={(input) => set({ input })} />
      )}
      <details>
        <summary>More options</summary>
        <div className="fields">
          <ChoiceField
            label="Later events"
            value={form.events}
            choices={{ default: "Keep if safe", keep: "Keep", drop: "Drop" }}
            onChange={(events) => set({ events })}
          />
          <ChoiceField
            label="Overdue timers"
            value={form.timers}
            choices={{ restart: "Run again", keep: "Fire at once" }}
            onChange={(timers) => set({ timers })}
          />
          <ChoiceField
            label="Children"
            value={form.children}
            choices={{ resume: "Resume", restart: "Restart" }}
            onChange={(how) => set({ children: how })}
          />
        </div>
        <CheckField
          label="Keep later results of earlier calls"
          value={form.keepResults}
          onChange={(keepResults) => set({ keepResults })}
        />
        {children}
      </details>
    </>
  );
}
