import { expect } from "vitest";
import type { TestHost } from "../support/host.js";
import { waitFor } from "../support/wait.js";

const javaScript = `
df.app.orchestration("order", function* (context) {
  return yield context.df.callActivity("charge", context.df.getInput());
});
df.app.activity("charge", { handler: async (amount) => \`paid \${amount}\` });
`;

const typeScript = `
import type { InvocationContext } from "@azure/functions";
import * as df from "respool";
import "respool/functions";

const order: df.OrchestrationHandler = function* (context: df.OrchestrationContext) {
  // @ts-expect-error Were the types missing, this would compile.
  void context.df.noSuchMember;
  return yield context.df.callActivity("charge", context.df.getInput<number>());
};
df.app.orchestration("order", order);
df.app.activity("charge", { handler: async (amount: number, _context: InvocationContext) => \`paid \${amount}\` });
df.app.scanDriver("audit", {
  segment: async (rows, step) => step.defer({ keys: rows.map((row) => row.rowKey) }),
  followUp: async () => {},
});
`;

/** One app, in each way that a user may write it. */
export const userApps = {
  "app.cjs": `const df = require("respool");\nrequire("respool/functions");\n${javaScript}`,
  "app.mjs": `import * as df from "respool";\nimport "respool/functions";\n${javaScript}`,
  "typed.cts": typeScript,
  "typed.mts": typeScript,
};

export async function expectOrderToRun(host: TestHost): Promise<void> {
  const started = await host.post("orchestrators/order", 12);
  expect(started.status, started.text).toBe(202);
  const ended = await waitFor(async () => {
    const reply = await host.get(started.body.statusQueryGetUri);
    return reply.status === 200 && reply.body;
  });
  expect(ended).toMatchObject({ runtimeStatus: "Completed", output: "paid 12" });
}
