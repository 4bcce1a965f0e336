// Keys and alerts are set up by name from the manual, and a wrong name there fails silently on Azure.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { groups } from "../../lib/http/route.js";
import { routes } from "../../lib/http/all-routes.js";
import { projectFolder } from "../support/host.js";

const read = (path) => readFileSync(join(projectFolder, path), "utf8");
const found = (text, pattern) => [...new Set([...text.matchAll(pattern)].map(([, name]) => name))].sort();

test.each(groups)("the API reference lists the functions of the group %s", (group) => {
  const section = read("docs/api.md")
    .split("\n### ")
    .find((text) => text.startsWith(`The ${group} group`));
  const names = routes.filter((route) => route.group === group).map(({ name }) => name);
  expect(found(section, /`(respool_\w+)`/g)).toEqual(names.sort());
});

test("the monitoring guide names just the events and metrics that the code sends", () => {
  const files = readdirSync(join(projectFolder, "lib"), { recursive: true }).filter((path) =>
    path.endsWith(".ts"),
  );
  const code = files.map((path) => read(join("lib", path))).join("\n");
  const sent = found(code, /telemetry\.(?:event|metric)\(\s*"([^"]+)"/g);
  expect(found(read("docs/monitoring.md"), /[`"](respool\.[\w.]+)[`"]/g)).toEqual(sent);
});
