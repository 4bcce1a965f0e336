import pLimit from "p-limit";
import type { Progress } from "../../history/progress.js";
import type { TaskHub } from "../../hub/hub.js";
import { messagesOf, releasesOfHeldLocks, rowsInDoubt } from "../../instances/entities/unsent.js";

export interface SendRequest {
  /** The execution is over, so its locks are released too. */
  readonly closes: boolean;
  /** The ids of the responses that are about to be recorded. */
  readonly arriving?: ReadonlySet<string>;
}

/** Sends one instance's messages to entities, and remembers what this process has sent. */
export class EntitySender {
  private readonly sent = new WeakSet<object>();
  private readonly inTurn = pLimit(1);

  constructor(private readonly hub: TaskHub) {}

  /** Takes what is owed from `progress` at once, which must have only committed rows. The result sends it. */
  prepare(progress: Progress, { closes, arriving }: SendRequest): () => Promise<void> {
    const { hub, sent } = this;
    const rows = rowsInDoubt(progress, hub.runtime.now(), arriving);
    const releases = closes ? releasesOfHeldLocks(progress) : [];
    if (rows.length + releases.length === 0) return () => Promise.resolve();
    return () =>
      this.inTurn(async () => {
        const unsent = rows.filter((row) => !sent.has(row));
        await hub.entityInbox.send([...(await messagesOf(hub, unsent)), ...releases]);
        for (const row of unsent) sent.add(row);
      });
  }
}
