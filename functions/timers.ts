import { app } from "@azure/functions";
import { currentApp } from "../lib/app/current.js";

app.timer("respool-tend", {
  schedule: "0 * * * * *",
  useMonitor: false,
  handler: async () => (await currentApp()).tend(),
});
