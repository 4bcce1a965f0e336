// `npm run test:azure`. The name keeps this file out of every other suite.
import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, describe, expect } from "vitest";
import { clientTests } from "../scenarios/engine/client-cases.js";
import { managementTests } from "../scenarios/engine/management-cases.js";
import { modelTests } from "../scenarios/engine/model-cases.js";
import { orderTests } from "../scenarios/engine/order-cases.js";
import { bulkTests } from "../scenarios/rewind/bulk-cases.js";
import { familyTests, instanceTests, operationTests } from "../scenarios/rewind/rewind-cases.js";
import { commonPrefix } from "./app/names.js";
import { DeployedApp } from "./deployed-app.js";
import { DeployedScene } from "./deployed-scene.js";
import { platformTests } from "./platform-cases.js";
import { repairTests } from "./repair-cases.js";
import { scanTests } from "./scan-cases.js";

const run = new DeployedScene(
  new DeployedApp(process.env),
  `${commonPrefix}${randomBytes(6).toString("hex")}-`,
);

beforeAll(async () => {
  console.log(`The ids of this run start with ${run.prefix}`);
  await run.act("prepare", run.prefix);
  // If the queue triggers do not run, one wait shows it as well as a wait in each scenario.
  expect((await run.api.run("echoes", "awake")).output).toBe("awake");
  // Only this filter keeps the bulk rewinds, sweeps and purges from other instances.
  const strangers = await run.api.list({ instanceIdPrefix: run.own("nothing") });
  expect(strangers.length, "instances that a prefix should have ruled out").toBe(0);
});
afterAll(() => run.purge());

describe.concurrent("the platform", () => platformTests(run.part("platform")));
describe.concurrent("the programming model", () => modelTests(run.part("model")));
describe.concurrent("the order of requests", () => orderTests(run.part("order")));
describe.concurrent("the client", () => clientTests(run.part("client")));
describe.concurrent("managing instances", () => managementTests(run.part("manage")));
describe.concurrent("a rewind of one instance", () => instanceTests(run.part("rewind")));
describe.concurrent("a rewind of a family", () => familyTests(run.part("family")));
describe.concurrent("operations", () => operationTests(run.part("operation")));
describe.concurrent("a bulk rewind", () => bulkTests(run.part("bulk")));
describe.concurrent("scans", () => scanTests(run.part("scan")));
describe.concurrent("diagnosis and sweeps", () => repairTests(run.part("repair")));
