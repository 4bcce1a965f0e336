import { TaskHub } from "../../lib/hub/hub.js";
import { connectStorage } from "../../lib/storage/connect.js";
import { systemRuntime } from "../../lib/util/runtime.js";

/** The own hub as a test sees it, beside the hosts. */
export function hubOn({ connectionString }: { connectionString: string }): TaskHub {
  const storage = connectStorage("Storage", { Storage: connectionString });
  const names = { name: "Respool", alias: "Respool", connection: "Storage" };
  return new TaskHub({
    ...names,
    runtime: systemRuntime(),
    storage,
    kind: "own",
    writable: true,
    partitionCount: 4,
  });
}
