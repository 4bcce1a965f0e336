import { defineConfig } from "vitest/config";

// With `--mode record`, the same setup makes test/recorded/ afresh in place of running the tests.
export default defineConfig(({ mode }) => ({
  test: {
    include: [mode === "record" ? "test/interop/record/all.record.ts" : "test/interop/**/*.test.ts"],
    globalSetup: "test/interop/peer/build.ts",
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // Most tests wait on the official worker, so many can share it.
    maxConcurrency: 8,
  },
}));
