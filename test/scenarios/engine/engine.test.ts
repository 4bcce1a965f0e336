import { describe } from "vitest";
import { clientTests } from "./client-cases.js";
import { descendantTests } from "./descendant-cases.js";
import { modelTests } from "./model-cases.js";
import { orderTests } from "./order-cases.js";
import { Rig } from "../rig.js";
import { managementTests } from "./management-cases.js";

// Either host may get any message, so each test also shows that two give the results of one.
const rig = new Rig({ hosts: 2 });

describe.concurrent("the programming model, on two hosts", () => modelTests(rig));
describe.concurrent("the order of requests", () => orderTests(rig));
describe.concurrent("descendants", () => descendantTests(rig));
describe.concurrent("the client", () => clientTests(rig));
describe.concurrent("managing instances", () => managementTests(rig));
