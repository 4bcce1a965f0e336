/** Every change goes through this: it shows a plan, and sends one request for exactly that plan. */
import { useQuery } from "@tanstack/react-query";
import { useContext, useEffect, useRef, useState, type ComponentProps, type ReactNode } from "react";
import { stringifyExact } from "../../../util/json.js";
import { beginChange, dismissChange, settleChange, type Outcome } from "../data/changes.js";
import { codeOf, ConsoleClient, isRefusal, newId } from "../data/client.js";
import { useHub } from "../data/reads.js";
import { Notice, Quiet } from "../parts/basics.js";
import { Dialog, DialogButton, ShowDialog } from "../parts/dialog.js";
import { TextField } from "../parts/fields.js";
import { inWords, Problem } from "../parts/loaded.js";

/** A hub that is read-only offers no change. */
export function ChangeButton(props: ComponentProps<typeof DialogButton>): ReactNode {
  return useHub().writable && <DialogButton {...props} />;
}

/** Whether the text has stayed the same for a moment, so that typing does not ask for a plan at each key. */
function useSettled(text: string): boolean {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), 300);
    return () => clearTimeout(timer);
  }, [text]);
  return settled === text;
}

export interface ChangeProps<Plan> {
  readonly title: string;
  readonly verb: string;
  readonly danger?: boolean;
  readonly asksReason?: boolean;
  /** All that the plan depends on. Nothing while the form is incomplete. */
  readonly options: object | undefined;
  readonly plan: (api: ConsoleClient, signal: AbortSignal) => Promise<Plan>;
  readonly show: (plan: Plan) => ReactNode;
  readonly canSend?: (plan: Plan) => boolean;
  readonly send: (api: ConsoleClient, plan: Plan, reason: string) => Promise<Outcome>;
  /** The form. It can offer what a refusal or a warning asks for. */
  readonly form?: (state: { plan?: Plan; refusal?: string }) => ReactNode;
}

export function ChangeDialog<Plan>(props: ChangeProps<Plan>): ReactNode {
  const { title, verb, danger, asksReason, options, show, canSend, send, form } = props;
  const { taskHub } = useHub();
  const showDialog = useContext(ShowDialog);
  const [dialogId] = useState(newId);
  const [reason, setReason] = useState("");
  const [error, setError] = useState<unknown>();
  const [sending, setSending] = useState(false);
  // State changes only at the next render, which the second click of a double click can beat.
  const progress = useRef({ sending: false, open: true });
  useEffect(() => () => void (progress.current.open = false), []);

  const optionsText = options ? stringifyExact(options) : "";
  const settled = useSettled(optionsText);
  const planned = useQuery({
    queryKey: ["plan", dialogId, optionsText],
    queryFn: ({ signal }) => props.plan(new ConsoleClient(taskHub), signal),
    enabled: settled && options !== undefined,
    staleTime: Infinity,
  });
  const plan = planned.isFetching || planned.isError ? undefined : planned.data;
  const ready = plan !== undefined && (canSend?.(plan) ?? true);

  async function confirm(): Promise<void> {
    if (!ready || progress.current.sending) return;
    progress.current.sending = true;
    setSending(true);
    const change = beginChange(title, taskHub);
    try {
      // The same plan is sent under the same key, so trying again after an outage cannot make the change twice.
      settleChange(
        change,
        await send(new ConsoleClient(taskHub, `${dialogId}-${planned.dataUpdatedAt}`), plan, reason.trim()),
      );
      if (progress.current.open) showDialog();
    } catch (failure) {
      if (!progress.current.open) {
        settleChange(change, { failed: true, lines: [inWords(failure)] });
        return;
      }
      dismissChange(change);
      setError(failure);
      if (isRefusal(failure)) await planned.refetch();
      progress.current.sending = false;
      setSending(false);
    }
  }

  const movedOn = codeOf(error) === "version-mismatch";
  return (
    <Dialog title={title}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void confirm();
        }}
      >
        {form?.({ plan, refusal: codeOf(planned.error ?? error) })}
        {movedOn && (
          <Notice tone="bad">
            It moved on while you were reading, so nothing was changed. This is the new plan.
          </Notice>
        )}
        {error !== undefined && !movedOn && <Problem error={error} />}
        <div className="plan" role="region" aria-label="Plan" aria-live="polite">
          {plan !== undefined ? (
            show(plan)
          ) : planned.isError && !planned.isFetching ? (
            <Problem error={planned.error} retry={planned.refetch} />
          ) : (
            <Quiet>{options ? "Working out the plan…" : "The plan appears once the form is complete."}</Quiet>
          )}
        </div>
        <div className="dialog-foot">
          {asksReason && (
            <TextField label="Reason, for the record" required value={reason} onChange={setReason} />
          )}
          <button
            type="submit"
            className={danger ? "danger" : "primary"}
            disabled={!ready}
            aria-busy={sending}
          >
            {verb}
          </button>
          <span className="quiet">on hub {taskHub}</span>
        </div>
      </form>
    </Dialog>
  );
}
