import { expect, test } from "vitest";
import { giveWayToApp } from "../../lib/app/precedence.js";
import { Registrations } from "../../lib/app/registrations.js";

const ours = [{ name: "respool_health", route: "health", methods: ["GET"] }];

test.each([
  ["keeps its functions elsewhere", () => undefined],
  ["refuses a function with no trigger", ({ bindings }) => bindings.request.type],
])("a language worker that %s still starts, and Respool gives way to what it has seen", (_, check) => {
  const functions = new Set<string>();
  const core = {
    registerFunction(metadata) {
      check(metadata);
      functions.add(metadata.name);
      return { dispose: () => void functions.delete(metadata.name) };
    },
  };
  const registrations = new Registrations(core);
  for (const name of ["mine", "respool_health"]) {
    core.registerFunction({ name, bindings: { request: { type: "httpTrigger", route: "health" } } });
  }
  const warnings: string[] = [];
  giveWayToApp(registrations, ours, new Set(), { warn: (line) => warnings.push(line) });

  expect([...functions]).toEqual(["mine"]);
  expect(warnings).toEqual([
    expect.stringMatching(/Import "respool" first/),
    expect.stringMatching(/leaves out/),
  ]);
  expect("respool_probe" in {}).toBe(false);
});
