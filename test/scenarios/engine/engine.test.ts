import { describe } from "vitest";
import { clientTests, localClientTests } from "./client-cases.js";
import { descendantTests } from "./descendant-cases.js";
import { localModelTests, modelTests } from "./model-cases.js";
import { orderTests } from "./order-cases.js";
import { Rig } from "../rig.js";
import { localManagementTests, managementTests } from "./management-cases.js";

// Either host may get any message, so each test also shows that two give the results of one.
const rig = new Rig({ hosts: 2 });

describe.concurrent("the programming model, on two hosts", () => {
  modelTests(rig);
  localModelTests(rig);
});
describe.concurrent("the order of requests", () => orderTests(rig));
describe.concurrent("descendants", () => descendantTests(rig));
describe.concurrent("the client", () => {
  clientTests(rig);
  localClientTests(rig);
});
describe.concurrent("managing instances", () => {
  managementTests(rig);
  localManagementTests(rig);
});
