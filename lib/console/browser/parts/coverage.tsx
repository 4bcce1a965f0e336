import type { ReactNode } from "react";
import { sumOf, type SummaryRead } from "../data/summary.js";
import { Notice, secondsIn } from "./basics.js";

/** Says how much of the hub the numbers and the order rest on. */
export function Coverage({ read: { query, reading, readOn } }: { read: SummaryRead }): ReactNode {
  if (!query.data) return undefined;
  const { whole, lastId } = sumOf(query.data);
  if (whole)
    return (
      <span className="quiet">This covers the whole hub, as of {secondsIn(query.dataUpdatedAt)} UTC.</span>
    );
  return (
    <Notice tone={reading ? "busy" : "warn"}>
      <p>
        As of {secondsIn(query.dataUpdatedAt)} UTC, this covers only part of the hub
        {lastId !== undefined && (
          <>
            , up to about the id <b className="id">{lastId}</b>
          </>
        )}
        . Storage is read in the order of ids, so the rest may hold newer instances.{" "}
        {reading && "Reading on…"}
      </p>
      {!reading && <button onClick={readOn}>Read the rest</button>}
    </Notice>
  );
}
