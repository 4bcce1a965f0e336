import { launchAzurite } from "../../lib/local/azurite/azurite-process.js";
import { shortLived } from "./node-flags.js";

export interface TestStorage {
  readonly connectionString: string;
  stop(): Promise<void>;
}

/** A real, empty Azurite in its own process, in memory. It ends with the test process at the latest. */
export function startAzurite(nodeFlags: readonly string[] = shortLived): Promise<TestStorage> {
  return launchAzurite(undefined, nodeFlags);
}
