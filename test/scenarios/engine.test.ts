import { describe } from "vitest";
import { clientTests } from "./engine-client.js";
import { descendantTests } from "./engine-descendants.js";
import { modelTests } from "./engine-model.js";
import { orderTests } from "./engine-order.js";
import { Rig } from "./engine-rig.js";
import { managementTests } from "./management-routes.js";

// Either host may get any message, so each test also shows that two give the results of one.
const rig = new Rig({ hosts: 2 });

describe.concurrent("the programming model, on two hosts", () => modelTests(rig));
describe.concurrent("the order of requests", () => orderTests(rig));
describe.concurrent("descendants", () => descendantTests(rig));
describe.concurrent("the client", () => clientTests(rig));
describe.concurrent("managing instances", () => managementTests(rig));
