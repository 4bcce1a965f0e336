import type { Query } from "../../api/client.js";
import { runtimeStatuses } from "../../history/events.js";
import type { CommandContext } from "../context.js";
import { formatCount } from "../output/text.js";
import { readUserFile } from "./files.js";
import type { Flags } from "./flags.js";

export const filterOptions = {
  "--status <list>": "only these statuses, such as failed,terminated",
  "--name <name>": "only this orchestrator's instances",
  "--prefix <text>": "only ids that start so",
  "--error <text>": "only failures whose error holds this",
  "--signature <text>": "only the failures of this group of a triage",
  "--created-from <time>": "a time in UTC, or how long ago: 90m, 2h, 7d",
  "--created-to <time>": "likewise",
  "--completed-from <time>": "likewise",
  "--completed-to <time>": "likewise",
};

export const bulkFilterOptions = {
  ...filterOptions,
  "--ids-file <file>": "only the ids in this text or CSV file",
};

export function filterOf(flags: Flags): Query {
  return {
    runtimeStatus: flags.choices("--status", runtimeStatuses)?.join(","),
    name: flags.text("--name"),
    instanceIdPrefix: flags.text("--prefix"),
    errorContains: flags.text("--error"),
    signature: flags.text("--signature"),
    createdTimeFrom: flags.time("--created-from"),
    createdTimeTo: flags.time("--created-to"),
    completedTimeFrom: flags.time("--completed-from"),
    completedTimeTo: flags.time("--completed-to"),
  };
}

/** The filter for a request's body. It is undefined if no filter flag was given. */
export async function bulkFilterOf({
  flags,
  terminal,
}: CommandContext): Promise<{ instanceIds?: string[] } | undefined> {
  const filter = filterOf(flags);
  const path = flags.text("--ids-file");
  if (path === undefined)
    return Object.values(filter).some((value) => value !== undefined) ? filter : undefined;
  const { readIdFile } = await import("./id-file.js");
  const { ids, header } = readIdFile(readUserFile(path), path);
  const place = header ? `, below "${header.name}" on line ${header.line}` : "";
  terminal.note(`Read ${formatCount(ids.length, "id")} from ${path}${place}.`);
  return { ...filter, instanceIds: ids };
}
