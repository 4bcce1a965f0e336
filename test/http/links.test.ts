import { expect, test } from "vitest";
import { baseOf, managementLinks } from "../../lib/http/links.js";

test.each([
  ["https://h/api/orchestrators/order", {}, "https://h/api"],
  ["https://h/api/orchestrators/order/orchestrators/", { id: "orchestrators" }, "https://h/api"],
  ["https://h/v1/durable/Orchestrators/order/a%2Fb?code=k", { id: "a%2Fb" }, "https://h/v1/durable"],
  ["https://h/orchestrators/order", {}, "https://h"],
])("links follow the route prefix of %s", (url, params, base) => {
  expect(baseOf(new URL(url), "orchestrators/{name}/{id?}", params)).toBe(base);
});

test.each([
  ["a b&ü", "b/instances/a%20b%26%C3%BC/terminate?reason={text}&taskHub=H"],
  ["a/b", "b/instances/-/terminate?reason={text}&instanceId=a%2Fb&taskHub=H"],
  ["a%2Fb", "b/instances/-/terminate?reason={text}&instanceId=a%252Fb&taskHub=H"],
])("the id %s survives its link", (id, link) => {
  expect(managementLinks("b", id, { taskHub: "H" }).terminatePostUri).toBe(link);
});
