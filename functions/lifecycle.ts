import { app } from "@azure/functions";
import { startApp, stopApp } from "../lib/app/current.js";

app.hook.appStart(startApp);
app.hook.appTerminate(stopApp);
