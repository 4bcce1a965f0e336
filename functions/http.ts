import { app } from "@azure/functions";
import { builtApp } from "../lib/app/current.js";
import { giveWayToApp } from "../lib/app/precedence.js";
import { leftOut, registrations } from "../lib/app/registries.js";
import { routes } from "../lib/http/all-routes.js";
import { serve } from "../lib/http/serve.js";
import { pingFunction, withPings } from "./pings.js";

for (const route of routes) {
  const handler = serve(route, builtApp);
  app.http(route.name, {
    methods: [route.method],
    route: route.route,
    authLevel: route.anonymous ? "anonymous" : "function",
    ...(route.method === "GET" ? { handler } : withPings(handler)),
  });
}

const ours = routes.map(({ name, route, method }) => ({ name, route, methods: [method] }));
giveWayToApp(registrations, [...ours, pingFunction], leftOut, console);
