import { defineConfig } from "vitest/config";
import { LongestFirst } from "../support/longest-first.js";
import { shortLived } from "../support/node-flags.js";

// With `--mode record`, the same setup makes test/recorded/ afresh in place of running the tests.
export default defineConfig(({ mode }) => ({
  test: {
    include: [mode === "record" ? "test/interop/record/all.record.ts" : "test/interop/**/*.test.ts"],
    globalSetup: "test/interop/peer/build.ts",
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // Most tests wait on the official worker, so many can share it.
    maxConcurrency: 8,
    maxWorkers: 3,
    isolate: false,
    sequence: { sequencer: LongestFirst },
    execArgv: shortLived,
    // The peers live briefly and mostly wait, so .NET should neither profile their code nor spin its idle threads.
    env: { DOTNET_TieredPGO: "0", DOTNET_ThreadPool_UnfairSemaphoreSpinLimit: "0" },
  },
}));
