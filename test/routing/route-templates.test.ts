import { expect, test } from "vitest";
import { matchRoute, parseRoute, splitPath } from "../../lib/routing/route-templates.js";

test.each([
  ["a/{id}", "/A/Mixed", { id: "Mixed" }],
  ["a/{id}", "/a/x/", { id: "x" }],
  ["a/{id}", "/a", undefined],
  ["a/{id}", "/a/x/y", undefined],
  ["a/{id}/b", "/a//b", undefined],
  ["a/{id?}", "/a", {}],
  ["a/{id=7}", "/a", { id: "7" }],
  ["a/{id:int?}", "/a/-12", { id: "-12" }],
  ["a/{id:int}", "/a/2147483648", undefined],
  ["a/{id:long:min(5)}", "/a/2147483648", { id: "2147483648" }],
  ["a/{id:alpha:length(2,3)}", "/a/abcd", undefined],
  ["a/{id:regex(^[^/]{{2}}(x|y)$)}", "/a/12X", { id: "12X" }],
  ["a/{id:guid}", "/a/nope", undefined],
  ["a/{*rest}", "/a/x/y%20z", { rest: "x/y z" }],
  ["a/{*rest}", "/a", {}],
  ["openapi.json", "/openapiXjson", undefined],
  ["a/{id}", "/a/%C3%A9+%2f%2541%3F", { id: "é+%2f%41?" }],
  ["a/{id}", "/a/100%-%E9", { id: "100%-%E9" }],
])("%s on %s gives %j", (template, path, parameters) => {
  expect(matchRoute(parseRoute(template), splitPath(path))).toEqual(parameters);
});

test.each(["a//b", "a/{", "a?b", "{a}/{A}", "{*a}/b", "{a:nope}", "{a}.{b}", "{a:regex(\\Aa)}"])(
  "%s is refused",
  (template) => {
    expect(() => parseRoute(template)).toThrow(/route/);
  },
);
