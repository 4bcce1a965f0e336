import { app } from "@azure/functions";
import { builtApp } from "../lib/app/current.js";
import { routes } from "../lib/http/routes.js";
import { serve } from "../lib/http/serve.js";
import { ringing } from "./bells.js";

for (const route of routes) {
  const handler = serve(route, builtApp);
  app.http(route.name, {
    methods: [route.method],
    route: route.route,
    authLevel: route.anonymous ? "anonymous" : "function",
    ...(route.method === "GET" ? { handler } : ringing(handler)),
  });
}
