import type { Page } from "../../api/replies/common.js";
import type { ParkedMessage, ResendOutcome } from "../../api/replies/poison.js";
import { checkFormat } from "../../util/format-version.js";
import { derivedId } from "../../util/runtime.js";
import type { TaskHub } from "../../hub/hub.js";
import { hubFormat, ownNames } from "../../hub/names.js";
import { unlessLost } from "../../storage/errors.js";
import type { Condition, StoredRow, Table } from "../../storage/ports.js";
import {
  binaryCell,
  binaryTextIn,
  cellsOf,
  eachRow,
  equals,
  forRowsUntil,
  numberIn,
  textIn,
} from "../../storage/rows.js";

export interface ParkedFilter {
  readonly queue?: string;
  readonly ids?: readonly string[];
}

const shownCharacters = 1024;
const longestReason = 4096;

function bodyIn({ cells }: StoredRow): string {
  checkFormat("A parked message", numberIn(cells, "Format"), hubFormat);
  return binaryTextIn(cells, "Body");
}

function inQueue(queue: string | undefined): Condition[] {
  return queue === undefined ? [] : [equals("PartitionKey", queue)];
}

/** Messages that could not be handled. They wait in a table, because a poison queue drops them after 7 days. */
export class ParkedMessages {
  readonly table: Table;

  constructor(private readonly hub: TaskHub) {
    this.table = hub.storage.table(ownNames(hub.name).tables.poison);
  }

  /** `body` is as on the queue. The same message parked twice is one row. */
  async park(queue: string, body: string, reason: string, instanceId?: string): Promise<void> {
    const cells = cellsOf({
      Format: hubFormat,
      // A message can be 64 KiB, which only a binary column holds.
      Body: binaryCell(body),
      Reason: reason.slice(0, longestReason),
      InstanceId: instanceId?.slice(0, longestReason),
    });
    await this.table.write({
      kind: "upsert",
      row: { partitionKey: queue, rowKey: derivedId(queue, body), cells },
    });
    this.hub.runtime.log.error(`Parked a message of ${queue}: ${reason}`);
    this.hub.runtime.telemetry.metric("respool.parked", 1);
  }

  async list(
    query: { readonly queue?: string; readonly top?: number; readonly continuationToken?: string } = {},
  ): Promise<Page<"messages", ParkedMessage>> {
    const { queue, top = 100, continuationToken: continuation } = query;
    const page = await this.table.query({ where: inQueue(queue), top, continuation });
    const messages = page.rows.map((row) => ({
      id: row.rowKey,
      queue: row.partitionKey,
      reason: textIn(row.cells, "Reason") ?? "",
      instanceId: textIn(row.cells, "InstanceId"),
      parkedTime: row.timestamp,
      body: bodyIn(row).slice(0, shownCharacters),
    }));
    return { messages, continuationToken: page.continuation };
  }

  async count(queue: string): Promise<number> {
    const rows = eachRow(this.table, { where: inQueue(queue), select: ["Format"] });
    let count = 0;
    while (!(await rows.next()).done) count++;
    return count;
  }

  /** Puts messages back on their queues, until the deadline. `more` says that some may be left. */
  async resend({ queue, ids }: ParkedFilter, deadline: Date): Promise<ResendOutcome> {
    const wanted = ids && new Set(ids);
    const resent: string[] = [];
    const query = { where: inQueue(queue), top: 100 };
    const more = await forRowsUntil(deadline, this.hub.runtime, this.table, query, async (row) => {
      if (wanted && !wanted.has(row.rowKey)) return;
      resent.push(row.rowKey);
      await this.hub.storage.queue(row.partitionKey).sendBody(bodyIn(row));
      // If the row has changed, the message has failed again already, and must stay parked.
      await unlessLost(this.table.delete(row, row.etag));
    });
    return { resent, more };
  }
}
