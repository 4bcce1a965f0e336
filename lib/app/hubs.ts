import { invalid } from "../util/errors.js";
import type { Runtime } from "../util/runtime.js";
import { ownConnection, type AttachedHub, type Settings } from "../settings/settings.js";
import { readOnlyHub } from "../http/services.js";
import { TaskHub } from "../hub/hub.js";
import type { Storage } from "../storage/ports.js";
import { readOnly, withoutReceiving } from "../storage/read-only.js";

/** The account that a connection setting names. */
export type Connect = (setting: string) => Storage;

/** The hubs that the settings name. No other can be reached. */
export class Hubs {
  readonly own: TaskHub;
  /** Our own first. */
  readonly all: readonly TaskHub[];

  constructor(settings: Settings, ownStorage: Storage, connect: Connect, runtime: Runtime) {
    this.own = new TaskHub({
      runtime,
      storage: ownStorage,
      name: settings.hub,
      alias: settings.hub,
      connection: ownConnection,
      kind: "own",
      writable: true,
      partitionCount: settings.partitions,
    });
    const attach = (hub: AttachedHub): TaskHub => {
      const account = connect(hub.connection);
      const storage = hub.writable
        ? withoutReceiving(account)
        : readOnly(account, () => readOnlyHub(hub.alias));
      return new TaskHub({ ...hub, runtime, storage, kind: "attached" });
    };
    this.all = [this.own, ...settings.attachedHubs.map(attach)];
    this.checkDistinct();
  }

  /** By its alias, in any letter case. Without one, our own. */
  named(alias: string = this.own.alias): TaskHub {
    const hub = this.all.find((each) => each.alias.toLowerCase() === alias.trim().toLowerCase());
    if (hub) return hub;
    // Not "missing": to official clients a 404 means that the instance is gone, or that nothing was there to purge.
    throw invalid(
      "unknown-hub",
      `No hub is called ${JSON.stringify(alias.slice(0, 50))}. The hubs are ${this.all.map((each) => each.alias).join(", ")}.`,
      "Use one of those, or add the hub to RESPOOL_ATTACHED_HUBS.",
    );
  }

  /** Two settings can name one account. Under two aliases a hub could be both read-only and writable. */
  private checkDistinct(): void {
    const seen = new Map<string, TaskHub>();
    for (const hub of this.all) {
      const place = `${hub.storage.account} ${hub.name.toLowerCase()}`;
      const twin = seen.get(place);
      if (twin) {
        throw invalid(
          "invalid-setting",
          `RESPOOL_ATTACHED_HUBS has ${hub.alias}, which is the same hub as ${twin.alias}.`,
          "Name each hub once, and restart the app.",
        );
      }
      seen.set(place, hub);
    }
  }
}
