import { app } from "@azure/functions";

/** Azure tries functions in the order of their names, so one that sorts after "respool_" wins only if Respool yields. */
export function takeRoute(name, route) {
  app.post(name, { route, authLevel: "function", handler: () => ({ jsonBody: { answeredBy: name } }) });
}
