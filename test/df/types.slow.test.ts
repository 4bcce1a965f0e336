import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { projectFolder } from "../support/host.js";

test("an app typed for durable-functions compiles against the package", () => {
  const flags = [
    "--ignoreConfig",
    "--noEmit",
    "--strict",
    "--skipLibCheck",
    "--module",
    "nodenext",
    "--types",
    "node",
  ];
  const command = ["node_modules/typescript/bin/tsc", ...flags, "test/df/typed-app.ts"];
  expect(execFileSync(process.execPath, command, { cwd: projectFolder, encoding: "utf8" })).toBe("");
});
