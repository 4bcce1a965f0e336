import { MissingResourceError } from "../storage/errors.js";
import type { Storage, Table } from "../storage/ports.js";
import { allRows } from "../storage/rows.js";
import { hubFormat } from "./names.js";

/**
 * The queues of activities with bindings, on our own hub. Each is listed in a table before it is made, so that its
 * messages are still found after a deployment has removed its function.
 */
export class BindingQueues {
  constructor(
    private readonly storage: Storage,
    private readonly table: Table,
  ) {}

  async send(queueName: string, activity: string, text: string): Promise<void> {
    const queue = this.storage.queue(queueName);
    try {
      await queue.send(text);
    } catch (error) {
      if (!(error instanceof MissingResourceError)) throw error;
      await this.table.create();
      const row = { partitionKey: queueName, rowKey: "", cells: { Format: hubFormat, Activity: activity } };
      await this.table.write({ kind: "upsert", row });
      await queue.create();
      await queue.send(text);
    }
  }

  /** Every queue that has ever had a message. */
  async names(): Promise<string[]> {
    try {
      return (await allRows(this.table, { select: ["Format"] })).map(({ partitionKey }) => partitionKey);
    } catch (error) {
      if (error instanceof MissingResourceError) return [];
      throw error;
    }
  }
}
