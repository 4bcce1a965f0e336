import { Registry } from "../engine/registry.js";
import { DriverRegistry } from "../scan/driver-registry.js";

/** What `df.app.*` registers, at any time before the first invocation. Loading this file reads no setting. */
export const registry = new Registry();
export const scanDrivers = new DriverRegistry();
