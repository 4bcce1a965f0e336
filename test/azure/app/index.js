// The entry of the zip that `npm run package:scenarios` makes. The order of the first two imports matters.
import "./before-respool.js";
import "../../scenarios/rewind/app.js";
import "../../scenarios/stuck/app.js";
import "./routes.js";
import * as df from "respool";
import { keepMarksIn } from "../../scenarios/marks.js";
import { takeRoute } from "./own-route.js";
import { tableMarks } from "./tables.js";

keepMarksIn(tableMarks);
takeRoute("takesRetry", "scans/{scan}/retry");

df.app.orchestration("waits", function* (context) {
  yield context.df.waitForExternalEvent("go");
});

df.app.scanDriver("scenario", {
  segment(rows, step) {
    for (const row of rows) {
      if (row.Late) step.defer(row, { delaySeconds: 1 });
      else step.emit(row);
    }
  },
  followUp: (row, step) => step.emit(row),
});
