import { systemRuntime } from "../../lib/util/runtime.js";
import { TaskHub } from "../../lib/hub/hub.js";
import { connectStorage } from "../../lib/storage/connect.js";

/** The hub as Respool opens an attached one: for staging faults, and for what lies below the HTTP API. */
export function openHub(connectionString: string, name: string): TaskHub {
  return new TaskHub({
    runtime: systemRuntime(),
    storage: connectStorage("Storage", { Storage: connectionString }),
    name,
    alias: name,
    connection: "Storage",
    kind: "attached",
    writable: true,
  });
}
