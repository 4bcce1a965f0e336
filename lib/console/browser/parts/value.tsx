import { useMemo, useState, type ReactNode } from "react";
import { indented, jsonLine } from "../../../util/json.js";
import { number } from "./basics.js";

const longestLine = 120;
/** A browser takes seconds to lay out megabytes of text. */
const shownAtFirst = 100_000;

export function save(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function Whole({ text, isJson, name }: { text: string; isJson: boolean; name: string }): ReactNode {
  const [all, setAll] = useState(false);
  const whole = useMemo(() => (isJson ? indented(text) : text), [text, isJson]);
  const isCut = !all && whole.length > shownAtFirst;
  return (
    <>
      <pre tabIndex={0} role="group" aria-label={name}>
        {isCut ? whole.slice(0, shownAtFirst) : whole}
      </pre>
      {isCut && (
        <button type="button" onClick={() => setAll(true)}>
          Show all {number(whole.length)} characters
        </button>
      )}
    </>
  );
}

interface ValueProps {
  readonly of: unknown;
  readonly name: string;
  /** A string is shown as it reads, and not as JSON. */
  readonly asText?: boolean;
  readonly open?: boolean;
}

/** Any value, digit for digit. A long one opens on request, and stays open when the view refreshes. */
export function Value({ of, name, asText = false, open: openAtFirst = false }: ValueProps): ReactNode {
  const [open, setOpen] = useState(openAtFirst);
  const [copied, setCopied] = useState("Copy");
  const isJson = !asText || typeof of !== "string";
  const text = useMemo(() => (isJson ? jsonLine(of ?? null) : of), [of, isJson]);
  if (of === undefined || of === null) return <span className="quiet">None</span>;
  const isLong = text.length > longestLine || text.includes("\n");
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setCopied("Copied");
    } catch {
      setCopied("The browser refused");
    }
    setTimeout(() => setCopied("Copy"), 2000);
  };
  return (
    <div className="value">
      {!(isLong && open) && <code>{isLong ? `${text.slice(0, longestLine)}…` : text}</code>}
      <span className="value-tools">
        {isLong && (
          <button
            type="button"
            aria-expanded={open}
            aria-label={`${open ? "Fold" : "Open"} ${name}`}
            onClick={() => setOpen(!open)}
          >
            {open ? "Fold" : "Open"}
          </button>
        )}
        <button type="button" aria-label={`${copied} ${name}`} onClick={() => void copy()}>
          {copied}
        </button>
        <button
          type="button"
          aria-label={`Save ${name}`}
          onClick={() => save(`${name}.${isJson ? "json" : "txt"}`, text)}
        >
          Save
        </button>
      </span>
      {isLong && open && <Whole text={text} isJson={isJson} name={name} />}
    </div>
  );
}
