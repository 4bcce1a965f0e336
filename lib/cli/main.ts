#!/usr/bin/env node
import { systemRuntime } from "../util/runtime.js";
import { runCommand } from "./program.js";

// A reader such as `head` may leave early. The exit code must still tell how the work ended.
process.stdout.on("error", () => undefined);

void runCommand(process.argv.slice(2), { streams: process, env: process.env, runtime: systemRuntime() }).then(
  (code) => (process.exitCode = code),
);
