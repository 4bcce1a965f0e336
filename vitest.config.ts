import { defineConfig } from "vitest/config";
import { LongestFirst } from "./test/support/longest-first.js";

const slow = "test/**/*.slow.test.ts";

export default defineConfig(({ mode }) => ({
  test: {
    include: [mode === "slow" ? slow : "test/**/*.test.ts"],
    exclude: ["test/interop/**", ...(mode === "slow" ? [] : [slow])],
    testTimeout: mode === "slow" ? 900_000 : 120_000,
    hookTimeout: mode === "slow" ? 900_000 : 120_000,
    // Scenarios mostly wait for queues and timers, so two cores can serve more than the default one file.
    maxWorkers: 3,
    // Loading the Azure SDKs again for each file would take longer than most files' tests.
    isolate: false,
    sequence: { sequencer: LongestFirst },
  },
}));
