import { storageContract } from "../storage/contract.js";
import { MemoryStore } from "./memory-storage.js";

let now = Date.parse("2030-01-01T00:00:00Z");
const storage = new MemoryStore(() => now).connect();

storageContract(() => ({ storage, pause: async () => void (now += 100) }));
