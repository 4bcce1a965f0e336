import { defineConfig } from "vitest/config";
import { shortLived } from "../support/node-flags.js";

// The messages of a process that Azure has ended return after ten minutes, and a wait must outlast that.
const waitSeconds = process.env.SCENARIO_WAIT_SECONDS ?? "660";

export default defineConfig({
  test: {
    include: ["test/azure/scenarios.azure.ts"],
    globalSetup: "test/azure/check-app.ts",
    env: { SCENARIO_WAIT_SECONDS: waitSeconds },
    testTimeout: 3000 * Number(waitSeconds),
    hookTimeout: 3000 * Number(waitSeconds),
    maxConcurrency: 8,
    execArgv: shortLived,
  },
});
