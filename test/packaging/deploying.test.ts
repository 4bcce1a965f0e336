// Keys and alerts are set up by name from this page, and a wrong name there fails silently on Azure.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { groups } from "../../lib/http/route.js";
import { routes } from "../../lib/http/routes.js";
import { projectFolder } from "../support/host.js";

const read = (path) => readFileSync(join(projectFolder, path), "utf8");
const page = read("docs/deploying.md");
const found = (text, pattern) => [...new Set([...text.matchAll(pattern)].map(([, name]) => name))].sort();

test.each(groups)("the page lists the functions of the group %s", (group) => {
  const row = page.split("\n").find((line) => line.startsWith(`| ${group} `));
  const keyed = routes.filter((route) => route.group === group && !route.anonymous);
  expect(found(row, /`(respool_\w+)`/g)).toEqual(keyed.map(({ name }) => name).sort());
});

test("the page names just the events and metrics that the code sends", () => {
  const files = readdirSync(join(projectFolder, "lib"), { recursive: true }).filter((path) =>
    path.endsWith(".ts"),
  );
  const code = files.map((path) => read(join("lib", path))).join("\n");
  const sent = found(code, /telemetry\.(?:event|metric)\(\s*"([^"]+)"/g);
  expect(found(page, /[`"](respool\.[\w.]+)[`"]/g)).toEqual(sent);
});
