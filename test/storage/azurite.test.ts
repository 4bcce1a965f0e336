import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll } from "vitest";
import { connectStorage } from "../../lib/storage/connect.js";
import type { Storage } from "../../lib/storage/ports.js";
import { startAzurite } from "../support/azurite.js";
import { storageContract } from "./contract.js";

let azurite: Awaited<ReturnType<typeof startAzurite>>;
let storage: Storage;

beforeAll(async () => {
  azurite = await startAzurite();
  storage = connectStorage("Store", { Store: azurite.connectionString });
});
afterAll(() => azurite.stop());

storageContract(() => ({ storage, pause: () => setTimeout(100) }));
