import { useState, type ReactNode } from "react";
import { go, type Parameters } from "../data/address.js";
import { textFields, timeFields } from "../data/filter.js";
import { refreshAll } from "../data/reads.js";
import { TextField } from "../parts/fields.js";

export const statuses = ["Failed", "Running", "Pending", "Suspended", "Terminated", "Completed"];

export function FilterForm({ filter, order }: { filter: Parameters; order?: string }): ReactNode {
  const [draft, setDraft] = useState(filter);
  // The address can change under the form, as by the Back button.
  const [basis, setBasis] = useState(JSON.stringify(filter));
  if (basis !== JSON.stringify(filter)) {
    setBasis(JSON.stringify(filter));
    setDraft(filter);
  }
  const chosen = statuses.filter((status) =>
    draft.runtimeStatus?.toLowerCase().includes(status.toLowerCase()),
  );
  const toggle = (status: string): void => {
    const next = statuses.filter((each) => chosen.includes(each) !== (each === status));
    go("instances", { ...draft, order, runtimeStatus: next.join(",") });
  };
  const fields = (labels: Readonly<Record<string, string>>, placeholder?: string): ReactNode =>
    Object.entries(labels).map(([name, label]) => (
      <TextField
        key={name}
        label={label}
        placeholder={placeholder}
        value={draft[name] ?? ""}
        onChange={(text) => setDraft({ ...draft, [name]: text })}
      />
    ));
  const further = { signature: "Signature of a group", instanceIds: "Ids, with commas between" };
  const [openAtFirst] = useState(Object.keys({ ...timeFields, ...further }).some((name) => name in filter));
  return (
    <form
      className="card"
      role="search"
      onSubmit={(event) => {
        event.preventDefault();
        if (JSON.stringify(draft) === basis) refreshAll();
        else go("instances", { ...draft, order });
      }}
    >
      <div className="segments" role="group" aria-label="Status">
        {statuses.map((status) => (
          <button
            key={status}
            type="button"
            aria-pressed={chosen.includes(status)}
            onClick={() => toggle(status)}
          >
            {status}
          </button>
        ))}
      </div>
      <div className="fields">
        {fields(textFields)}
        <button className="primary">Search</button>
        {Object.keys(filter).length > 0 && (
          <button type="button" onClick={() => go("instances", { order })}>
            Clear
          </button>
        )}
      </div>
      <details open={openAtFirst}>
        <summary>Times, group and ids</summary>
        <div className="fields">{fields(timeFields, "2h, or a time in UTC")}</div>
        <div className="fields">{fields(further)}</div>
      </details>
    </form>
  );
}
