import { app } from "@azure/functions";
import { builtApp } from "../lib/app/current.js";
import { routes } from "../lib/http/routes.js";
import { serve } from "../lib/http/serve.js";

for (const route of routes) {
  app.http(route.name, {
    methods: [route.method],
    route: route.route,
    authLevel: route.anonymous ? "anonymous" : "function",
    handler: serve(route, builtApp),
  });
}
