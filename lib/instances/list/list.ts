import { z } from "zod";
import type { InstanceStatus } from "../../api/replies/instances.js";
import type { Page } from "../../api/replies/common.js";
import { forAll } from "../../util/concurrency.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { keyOf } from "../../hub/names.js";
import { rangeConditions, endOfPrefix, isWellFormed } from "../../scan/ranges/key-range.js";
import { limits } from "../../storage/limits.js";
import { encodeContinuation } from "../../storage/continuation.js";
import { conditionsOf, keyPrefixOf, selects, type InstanceFilter } from "./filter.js";
import { cursorOf, pageCharacters } from "../status/reply-values.js";
import { describeRow } from "../status/status.js";

/** After this long a page goes out as it is, even empty, with its token. */
const pageMilliseconds = 20_000;
const idsAtOnce = 100;

/** Past the key `after`. `continuation` is storage's own, and belongs to the query from that key. */
export const cursorSchema = z.strictObject({
  after: z.string().max(limits.keyUnits).refine(isWellFormed).optional(),
  continuation: z.string().optional(),
});
export type Cursor = z.infer<typeof cursorSchema>;

export interface RowPage {
  readonly rows: readonly InstanceRow[];
  readonly next?: Cursor;
}

async function namedRows(hub: TaskHub, ids: readonly string[], { after }: Cursor): Promise<RowPage> {
  const left = [...new Set(ids)]
    .map((id) => ({ id, key: keyOf(id) }))
    .filter(({ key }) => after === undefined || key > after)
    .sort((a, b) => (a.key < b.key ? -1 : 1));
  const taken = left.slice(0, idsAtOnce);
  const rows = await forAll(taken, ({ id }) => hub.instances.get(id));
  return {
    rows: rows.filter((row) => row !== undefined),
    next: left.length > taken.length ? { after: taken.at(-1)?.key } : undefined,
  };
}

export async function queriedRows(
  hub: TaskHub,
  filter: InstanceFilter,
  cursor: Cursor,
  top: number,
  select?: readonly string[],
): Promise<RowPage> {
  const { after, continuation } = cursor;
  const prefix = keyPrefixOf(filter);
  const range = { from: prefix, after, before: endOfPrefix(prefix) };
  const where = [...rangeConditions(range), ...conditionsOf(filter)];
  const page = await hub.instances.table.query({ where, top, select, continuation });
  return {
    rows: page.rows.map((row) => hub.instances.decode(row)),
    next: page.continuation === undefined ? undefined : { after, continuation: page.continuation },
  };
}

/** The matches among the next few rows, in key order. There can be none while more follow. */
export async function nextMatches(
  hub: TaskHub,
  filter: InstanceFilter,
  cursor: Cursor,
  top: number = limits.rowsInPage,
  select?: readonly string[],
): Promise<RowPage> {
  const { rows, next } = filter.instanceIds
    ? await namedRows(hub, filter.instanceIds, cursor)
    : await queriedRows(hub, filter, cursor, top, select);
  const rest = { ...filter, instanceIds: undefined };
  const chosen = await forAll(rows, (row) => selects(hub, rest, row), 4);
  return { rows: rows.filter((_, index) => chosen[index]), next };
}

export interface ListRequest {
  readonly filter?: InstanceFilter;
  /** At most this many; 100 by default. */
  readonly top?: number;
  readonly showInput?: boolean;
  readonly continuationToken?: string;
}

/** Only the absence of a token means the end. */
export type InstancePage = Page<"instances", InstanceStatus>;

/** Where a listing's rows come from, and what each becomes. */
export interface Listing<Item> {
  next(cursor: Cursor, top: number): Promise<RowPage>;
  describe(row: InstanceRow): Promise<{ item: Item; characters: number }>;
}

/** Reads on through empty stretches of the table, so a page is short only at the end or at a limit. */
export async function readPage<Item>(
  { runtime }: TaskHub,
  { top = 100, continuationToken }: Pick<ListRequest, "top" | "continuationToken">,
  listing: Listing<Item>,
): Promise<{ items: Item[]; continuationToken?: string }> {
  const deadline = runtime.now().getTime() + pageMilliseconds;
  const items: Item[] = [];
  let characters = 0;
  let cursor: Cursor | undefined = continuationToken ? cursorOf(continuationToken, cursorSchema) : {};
  // The first read is no larger than needed. If it falls short, matches are sparse, and full pages pay.
  let rowsWanted = Math.min(top, limits.rowsInPage);
  do {
    const { rows, next }: RowPage = await listing.next(cursor, rowsWanted);
    for (const row of rows) {
      const described = await listing.describe(row);
      items.push(described.item);
      characters += described.characters;
      const full = items.length >= top || characters >= pageCharacters;
      if (full && (next || row !== rows.at(-1))) {
        return { items, continuationToken: encodeContinuation({ after: keyOf(row.instanceId) }) };
      }
    }
    cursor = next;
    rowsWanted = limits.rowsInPage;
  } while (cursor && runtime.now().getTime() < deadline);
  return { items, continuationToken: cursor && encodeContinuation(cursor) };
}

export async function listInstances(hub: TaskHub, request: ListRequest = {}): Promise<InstancePage> {
  const { filter = {}, showInput = true } = request;
  const { items, continuationToken } = await readPage(hub, request, {
    next: (cursor, top) => nextMatches(hub, filter, cursor, top),
    async describe(row) {
      const { status, characters } = await describeRow(hub, row, showInput);
      return { item: status, characters };
    },
  });
  return { instances: items, continuationToken };
}
