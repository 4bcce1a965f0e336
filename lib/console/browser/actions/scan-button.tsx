import { useRef, useState, type ReactNode } from "react";
import type { ScanStatus } from "../../../api/replies/scans.js";
import { beginChange, settleChange } from "../data/changes.js";
import { ConsoleClient, newId } from "../data/client.js";
import { useHub } from "../data/reads.js";
import { inWords } from "../parts/loaded.js";

const doubleClickMs = 1000;

/** Starts or cancels a scan that changes nothing in the hub, and so needs no plan. */
export function ScanButton({
  path,
  title,
  children,
}: {
  path: string;
  title: string;
  children: ReactNode;
}): ReactNode {
  const { taskHub } = useHub();
  const pressed = useRef(false);
  const [busy, setBusy] = useState(false);
  async function send(): Promise<void> {
    if (pressed.current) return;
    pressed.current = true;
    setBusy(true);
    const change = beginChange(title, taskHub);
    await new ConsoleClient(taskHub, newId()).post<ScanStatus>(path).then(
      ({ id }) => settleChange(change, { job: { view: "scan", id } }),
      (error: unknown) => settleChange(change, { failed: true, lines: [inWords(error)] }),
    );
    setBusy(false);
    setTimeout(() => (pressed.current = false), doubleClickMs);
  }
  return (
    <button aria-busy={busy} onClick={() => void send()}>
      {children}
    </button>
  );
}
