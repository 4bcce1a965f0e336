import { app } from "@azure/functions";
import { currentApp } from "../lib/app/current.js";
import { readSettings } from "../lib/settings/settings.js";

app.timer("respool_tend", {
  schedule: "0 * * * * *",
  useMonitor: false,
  handler: async () => (await currentApp()).maintain(),
});

const { sweepSchedule, retention } = readSettings(process.env);

if (sweepSchedule !== undefined) {
  app.timer("respool_timed_sweep", {
    schedule: sweepSchedule,
    handler: async () => (await currentApp()).sweeps.startTimed(),
  });
}

if (retention.length > 0) {
  app.timer("respool_timed_retention", {
    schedule: "0 30 3 * * *",
    handler: async () => (await currentApp()).retention.startTimed(),
  });
}
