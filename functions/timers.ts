import { app } from "@azure/functions";
import { currentApp } from "../lib/app/current.js";
import { readSettings } from "../lib/basics/settings.js";

app.timer("respool_tend", {
  schedule: "0 * * * * *",
  useMonitor: false,
  handler: async () => (await currentApp()).tend(),
});

const { sweepSchedule } = readSettings(process.env);

if (sweepSchedule !== undefined) {
  app.timer("respool_timed_sweep", {
    schedule: sweepSchedule,
    handler: async () => (await currentApp()).sweeps.startTimed(),
  });
}
