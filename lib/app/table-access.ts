import { isTransient, RespoolError } from "../util/errors.js";
import { connectionForTable, type Settings, type TableRule } from "../settings/settings.js";
import { hubNames, ownNames } from "../hub/names.js";
import type { TableAccess } from "../scan/drivers/driver.js";
import type { Storage } from "../storage/ports.js";
import type { Connect, Hubs } from "./hubs.js";

function tablesOf(hub: string): string[] {
  const { history, instances, partitions } = hubNames(hub);
  return [history, instances, partitions, ...Object.values(ownNames(hub).tables)];
}

/** The hub that a table of this name would belong to. */
function hubOfTable(table: string): string | undefined {
  const lower = table.toLowerCase();
  const suffix = tablesOf("").find((each) => lower.endsWith(each.toLowerCase()));
  return suffix === undefined ? undefined : lower.slice(0, -suffix.length);
}

/** A hub that no setting names is known by its activity queue. A connection for tables alone cannot tell. */
async function hubExists(storage: Storage, hub: string): Promise<boolean> {
  try {
    await storage.queue(hubNames(hub).activities).approximateCount();
    return true;
  } catch (error) {
    if (error instanceof RespoolError && !isTransient(error)) return false;
    throw error;
  }
}

export function tableAccess(settings: Settings, hubs: Hubs, connect: Connect): TableAccess {
  // A connection that is missing stops the app now, and not a scan next month.
  for (const { connection } of [...settings.scanTables, ...settings.copyDestinations]) connect(connection);
  const allowedBy = (rules: readonly TableRule[]) => (table: string) => {
    const setting = connectionForTable(rules, table);
    return setting === undefined ? undefined : connect(setting);
  };
  return {
    source: allowedBy(settings.scanTables),
    destination: allowedBy(settings.copyDestinations),
    isProtected(storage, table) {
      const name = hubOfTable(table);
      if (name === undefined) return false;
      const configured = hubs.all.some(
        (hub) => hub.storage.account === storage.account && hub.name.toLowerCase() === name,
      );
      return configured || hubExists(storage, name);
    },
  };
}
