import fc from "fast-check";
import { expect, test } from "vitest";
import { compete, httpFunctionOf } from "../../lib/routing/http-functions.js";
import { matchRoute, parseRoute } from "../../lib/routing/route-templates.js";
import { routes } from "../../lib/http/all-routes.js";

const ours = routes.map(({ name, route, method }) => ({ name, route, methods: [method] }));
const rivalsOf = (trigger: object, name = "mine") => {
  const theirs = httpFunctionOf({ name, bindings: { request: { type: "httpTrigger", ...trigger } } })!;
  return ours.filter((each) => compete(each, theirs)).map((each) => each.name.replace("respool_", ""));
};

test.each([
  ["POST", "orchestrators/{orchestratorName}", ["start"]],
  ["post", "ORCHESTRATORS/order/{id:guid}/", ["start"]],
  ["POST", "/orchestrators/{a?}/{b=1}/{c?}", ["start"]],
  ["POST", "orchestrators/{*rest}", ["start"]],
  ["POST", "orchestrators/{name}.{version}", ["start"]],
  ["POST", "orchestrators/{orchestrator-name:nonfile}", ["start"]],
  ["POST", "orchestrators/{a}/{b}/{c}", []],
  ["POST", "orchestrators", []],
  ["GET", "orchestrators/{orchestratorName}", []],
  ["GET", "instances/summary", ["get_instance"]],
  ["POST", "{kind}/{id}/undo", ["start", "undo", "bulk_undo", "signal_entity"]],
  ["GET", "{id:int}", []],
  ["GET", "{word:regex(^h)}", ["health"]],
  ["GET", "{word:regex(\\Ahealth\\z)}/x/y/z", []],
  ["GET", "poison/{word:regex((?i)a)?}", ["list_poison"]],
  ["GET", "{file}.css", []],
  ["GET", "{file}.json", ["openapi"]],
  ["GET", "health.{format?}", ["health"]],
  ["GET", "site/{*path}", []],
  ["DELETE", "{**path}", ["purge_instance", "purge_instances", "delete_entity"]],
  ["DELETE", "{*path:regex(^files)}", ["purge_instance", "delete_entity"]],
])("%s %s competes with %j", (method, route, expected) => {
  expect(rivalsOf({ methods: [method], route }).sort()).toEqual(expected.sort());
});

test("a function without a route has its name, and one without methods has all", () => {
  expect(rivalsOf({ methods: ["GET"] }, "Health")).toEqual(["health"]);
  expect(rivalsOf({ route: "scans" }).sort()).toEqual(["list_scans", "start_scan"]);
});

test("none of Respool's routes competes with another", () => {
  for (const { name, route, methods } of ours) {
    expect(rivalsOf({ route, methods })).toEqual([name.replace("respool_", "")]);
  }
});

test("two templates compete if any path matches both, and without constraints only then", () => {
  const values = ["a", "B", "7"];
  const paths: string[][] = [[]];
  for (const path of paths) if (path.length < 4) paths.push(...values.map((value) => [...path, value]));
  const template = fc
    .tuple(
      fc.array(fc.constantFrom("A", "b", "7", "{#}", "{#?}", "{#=a}", "{#:int}", "{#:alpha?}"), {
        maxLength: 3,
      }),
      fc.constantFrom([], [], ["{*#}"], ["{*#:regex(^a/b)}"]),
    )
    .map((parts) =>
      parts
        .flat()
        .map((text, at) => text.replace("#", `p${at}`))
        .join("/"),
    );

  fc.assert(
    fc.property(template, template, (a, b) => {
      const shared = paths.some((path) => [a, b].every((each) => matchRoute(parseRoute(each), path)));
      const said = compete({ name: "a", route: a, methods: [] }, { name: "b", route: b, methods: [] });
      if (shared || !`${a}${b}`.includes(":")) expect(said).toBe(shared);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
