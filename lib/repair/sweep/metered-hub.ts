import { TaskHub } from "../../hub/hub.js";
import type { SystemStep } from "../../scan/drivers/driver.js";

/** What the drivers need to find the hub that a scan's parameters name. */
export interface HubLookup {
  readonly own: TaskHub;
  readonly all: readonly TaskHub[];
  named(alias: string): TaskHub;
}

/** The same hub, with each request counted by a scan and held to its rate. */
export class MeteredHub extends TaskHub {
  constructor(
    private readonly hub: TaskHub,
    step: Pick<SystemStep, "metered">,
  ) {
    const { runtime, name, alias, connection, kind, writable } = hub;
    super({ runtime, name, alias, connection, kind, writable, storage: step.metered(hub.storage) });
  }

  override partitionCount(): Promise<number> {
    return this.hub.partitionCount();
  }
}
