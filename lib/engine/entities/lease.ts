import type { TaskHub } from "../../hub/hub.js";
import type { Sentinel } from "../../hub/tables/sentinel.js";
import type { CachedInstance } from "../dispatcher/cached-instance.js";

const leaseMilliseconds = 30_000;
const renewalMilliseconds = 10_000;

/**
 * The right to run an entity's operations. The sentinel's ETag alone makes their effect happen once, but every
 * process would run the code and all but one would discard its work, and an operation may call other services.
 */
export class Lease {
  private renewal?: Promise<"due">;

  constructor(
    private readonly hub: TaskHub,
    private readonly cached: CachedInstance,
    private readonly processId: string,
  ) {}

  /** When another process's lease runs out, if one stands. */
  othersUntil(): Date | undefined {
    const lease = this.cached.sentinel?.checkpoint?.lease;
    const stands = lease && lease.by !== this.processId && new Date(lease.until) > this.hub.runtime.now();
    return stands ? new Date(lease.until) : undefined;
  }

  /** The next commit of rows ends it. Throws `WriteConflictError`. */
  async take(sentinel: Sentinel): Promise<void> {
    const { hub, cached } = this;
    const until = new Date(hub.runtime.now().getTime() + leaseMilliseconds).toISOString();
    const lease = { by: this.processId, until };
    const next = { ...sentinel, checkpoint: sentinel.checkpoint && { ...sentinel.checkpoint, lease } };
    cached.committed(await hub.histories.commit(cached.instanceId, [], sentinel, next), []);
  }

  /** Renews it until `work` is done. If that fails, it still waits, so that no two operations overlap here. */
  async during<T extends object>(work: Promise<T>): Promise<T> {
    try {
      for (;;) {
        this.renewal ??= this.hub.runtime.sleep(renewalMilliseconds).then(() => "due");
        const first = await Promise.race([work, this.renewal]);
        if (first !== "due") return first;
        this.renewal = undefined;
        if (this.cached.sentinel) await this.take(this.cached.sentinel);
      }
    } finally {
      await work;
    }
  }
}
