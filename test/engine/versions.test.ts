import { expect, test } from "vitest";
import { versionMismatch } from "../../lib/engine/versions.js";

test.for<[match: string, app: string | undefined, instance: string, runs: boolean]>([
  ["None", "1.0", "2.0", true],
  ["Strict", "1.0", "1.0", true],
  ["Strict", undefined, "", true],
  ["Strict", "2.0", "1.0", false],
  ["Strict", "2.0", "", false],
  ["CurrentOrOlder", "2.0", "", true],
  ["CurrentOrOlder", "2.0", "2.0", true],
  ["CurrentOrOlder", "10.0", "9.1", true],
  ["CurrentOrOlder", "1.9", "1.10", false],
  ["CurrentOrOlder", "1.0", "1.0.0", false],
  ["CurrentOrOlder", "9", "10", true],
  ["CurrentOrOlder", "V2", "v2", true],
  ["CurrentOrOlder", "V2", "v3", false],
  ["CurrentOrOlder", undefined, "1.0", false],
])(
  "under %s, an app of version %j given an instance of %j runs it: %s",
  ([match, defaultVersion, version, runs]) => {
    expect(versionMismatch({ match, defaultVersion, failure: "Reject" }, version) === undefined).toBe(runs);
  },
);
