import { useVirtualizer } from "@tanstack/react-virtual";
import { useMemo, useRef, useState, type CSSProperties, type ReactNode } from "react";
import type { Attempt, Step, Steps } from "../../../../api/replies/steps.js";
import { formatSpan } from "../../../../util/time-spans.js";
import { counted, InstanceLink, Quiet, secondsIn, toneOf, utc } from "../../parts/basics.js";
import { CheckField, TextField } from "../../parts/fields.js";
import { durationOf, kindOf, outcomeOf, titleOf } from "./step-words.js";
import { timeAxis, type TimeAxis } from "./time-axis.js";

const rowHeight = 46;
const mostBars = 30;
const percent = (share: number): string => `${(100 * share).toFixed(3)}%`;

function axisOf(steps: readonly Step[], now: number): TimeAxis {
  const spans = steps.flatMap((step): readonly (Step | Attempt)[] => [step, ...(step.attempts ?? [])]);
  const times = spans.flatMap(({ startTime, endTime = startTime }) => [
    Date.parse(startTime),
    Date.parse(endTime),
  ]);
  return timeAxis(
    steps.some(({ type, discardedBy }) => type === "end" && discardedBy === undefined)
      ? times
      : [...times, now],
  );
}

function Bars({ step, axis }: { step: Step; axis: TimeAxis }): ReactNode {
  const span = ({ startTime, endTime, outcome }: Step | Attempt): CSSProperties => {
    const left = axis.place(Date.parse(startTime));
    const right = endTime === undefined ? (outcome === "open" ? 1 : left) : axis.place(Date.parse(endTime));
    return { left: percent(left), width: percent(Math.max(0, right - left)) };
  };
  const isMoment = !["activity", "child", "timer", "entity"].includes(step.type);
  return (
    <span className="track" aria-hidden>
      {axis.breaks.map(({ left, width }) => (
        <span key={left} className="break" style={{ left: percent(left), width: percent(width) }} />
      ))}
      {step.attempts && <span className="retries" style={span(step)} />}
      {(step.attempts?.slice(-mostBars) ?? [step]).map((each) => (
        <span
          key={each.index}
          className={`${isMoment ? "moment" : "bar"} ${toneOf(each.outcome)}`}
          style={span(each)}
        />
      ))}
    </span>
  );
}

function noteOf(step: Step): string {
  const { type, attempts, supplied, discardedBy, dueTime, error, reason, outcome } = step;
  return [
    discardedBy !== undefined && "discarded",
    supplied === undefined
      ? type !== "end" && outcomeOf(step)
      : `${outcome === "failed" ? "error" : "result"} supplied by an operator`,
    attempts && counted(attempts.length, "attempt"),
    supplied === undefined && durationOf(step),
    outcome === "open" && dueTime && `due ${utc(dueTime)}`,
    supplied ?? error ?? reason,
  ]
    .filter(Boolean)
    .join(" · ");
}

const isTrouble = ({ outcome, attempts }: Step): boolean =>
  attempts !== undefined || outcome === "failed" || outcome === "open";

/** A long history opens just above the last step that failed, or else the first that is open. */
function firstRow(steps: readonly Step[]): number {
  const stays = (step: Step, outcome: string): boolean =>
    step.outcome === outcome && step.type !== "end" && !step.discardedBy;
  const hasFailed = steps.at(-1)?.outcome === "failed";
  const row = hasFailed
    ? steps.findLastIndex((step) => stays(step, "failed"))
    : steps.findIndex((step) => stays(step, "open"));
  return row > 10 ? row - 4 : 0;
}

interface Props {
  readonly choose: (step: Step) => void;
  readonly history: Steps;
  readonly now: number;
}

/** Only the rows in view are drawn, so 10,000 steps cost no more than 20. */
export function Timeline({ history, now, choose }: Props): ReactNode {
  const { steps, unexplainedRows } = history;
  const [search, setSearch] = useState("");
  const [onlyTrouble, setOnlyTrouble] = useState(false);
  const [withDiscarded, setWithDiscarded] = useState(true);
  const axis = useMemo(() => axisOf(steps, now), [steps, now]);
  const shown = useMemo(() => {
    const wanted = search.trim().toLowerCase();
    const says = (step: Step): boolean =>
      `${titleOf(step)} ${step.instanceId ?? ""} ${step.error ?? ""}`.toLowerCase().includes(wanted);
    return steps.filter(
      (step) =>
        (withDiscarded || step.discardedBy === undefined) && (!onlyTrouble || isTrouble(step)) && says(step),
    );
  }, [steps, search, onlyTrouble, withDiscarded]);
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: shown.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 10,
    initialOffset: () => rowHeight * firstRow(steps),
  });
  if (steps.length === 0) return <Quiet>It has no history yet.</Quiet>;

  return (
    <>
      <div className="fields">
        {steps.length > 15 && <TextField label="Find a step" value={search} onChange={setSearch} />}
        {steps.length > 15 && (
          <CheckField label="Only failed, retried and open" value={onlyTrouble} onChange={setOnlyTrouble} />
        )}
        {history.operations.length > 0 && (
          <CheckField label="Show discarded steps" value={withDiscarded} onChange={setWithDiscarded} />
        )}
      </div>
      <div className="step axis quiet">
        <span>
          {counted(shown.length, "step")}
          {shown.length < steps.length && ` of ${steps.length.toLocaleString("en")}`}
        </span>
        <span className="track">
          <span className="axis-ends">
            <span>{secondsIn(axis.start)} UTC</span>
            <span>+{formatSpan(axis.end - axis.start)}</span>
          </span>
          {axis.breaks.map(({ left, width, length }) => (
            <span
              key={left}
              className="break"
              style={{ left: percent(left), width: percent(width) }}
              title="This pause is drawn shorter than it was."
            >
              {formatSpan(length)}
            </span>
          ))}
        </span>
      </div>
      <div className="steps" ref={scroller}>
        <ol style={{ height: rows.getTotalSize() }}>
          {rows.getVirtualItems().map(({ index, start }) => {
            const step = shown[index];
            if (!step) return undefined;
            return (
              <li
                key={`${step.index} ${step.discardedBy ?? ""}`}
                className={step.discardedBy === undefined ? "step" : "step discarded"}
                style={{ top: start, height: rowHeight }}
                aria-posinset={index + 1}
                aria-setsize={shown.length}
              >
                <span className="step-text">
                  <span className="step-title">
                    <button aria-haspopup="dialog" onClick={() => choose(step)}>
                      <span className={`dot ${toneOf(step.outcome)}`} />
                      <span className="quiet">{kindOf(step)}</span> <b>{step.name}</b>
                    </button>
                    {step.instanceId !== undefined && step.type !== "start" && (
                      <InstanceLink id={step.instanceId} />
                    )}
                  </span>
                  <span className="step-note">{noteOf(step)}</span>
                </span>
                <Bars step={step} axis={axis} />
              </li>
            );
          })}
        </ol>
      </div>
      {unexplainedRows > 0 && (
        <Quiet>Not shown: {counted(unexplainedRows, "discarded row")} that the journal no longer has.</Quiet>
      )}
    </>
  );
}
