import { z } from "zod";
import { openApiOf } from "./openapi.js";
import { ok, route, type Route } from "./route.js";
import { bulkRewindRoutes } from "./routes/bulk-rewinds.js";
import { consoleRoute } from "./routes/console.js";
import { diagnosisRoutes } from "./routes/diagnosis.js";
import { entityRoutes } from "./routes/entities.js";
import { healthRoute } from "./routes/health.js";
import { operationRoutes } from "./routes/operations.js";
import { poisonRoutes } from "./routes/poison.js";
import { purgeRoutes } from "./routes/purge.js";
import { replayRoute } from "./routes/replay.js";
import { scanRoutes } from "./routes/scans.js";
import { signalRoutes } from "./routes/signals.js";
import { startRoutes } from "./routes/starts.js";
import { statusRoutes } from "./routes/status.js";
import { summaryRoutes } from "./routes/summary.js";
import { transferRoutes } from "./routes/transfer.js";
import { triageRoute } from "./routes/triage.js";
import { verifyRoute } from "./routes/verify.js";

/** The whole HTTP API. */
export const routes: readonly Route[] = [
  ...startRoutes,
  ...statusRoutes,
  ...summaryRoutes,
  ...signalRoutes,
  ...purgeRoutes,
  ...entityRoutes,
  ...operationRoutes,
  replayRoute,
  verifyRoute,
  ...transferRoutes,
  ...diagnosisRoutes,
  triageRoute,
  ...bulkRewindRoutes,
  ...scanRoutes,
  ...poisonRoutes,
  healthRoute,
  consoleRoute,
  route({
    name: "respool_openapi",
    method: "GET",
    route: "openapi.json",
    group: "read",
    summary: "This description.",
    withoutStorage: true,
    replies: { 200: z.looseObject({ openapi: z.string() }) },
    handle: ({ base, services }) => {
      const served = routes.filter(({ name }) => !services.leftOut.has(name));
      return ok(openApiOf(served, base));
    },
  }),
];
