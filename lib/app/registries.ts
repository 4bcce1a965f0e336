import { Registry } from "../engine/registry.js";
import { DriverRegistry } from "../scan/drivers/driver-registry.js";
import { addDurableFunction } from "./durable-functions.js";
import { durableRegistration } from "./durable-triggers.js";
import { Registrations, functionsCore } from "./registrations.js";

/** What `df.app.*` registers, at any time before the first invocation. Loading this file reads no setting. */
export const registry = new Registry();
export const scanDrivers = new DriverRegistry();

/** Both of the package's entries load this file, so it sees whatever an app registers after importing either. */
export const registrations = new Registrations(functionsCore(), (metadata, callback) => {
  const durable = durableRegistration(metadata, callback);
  if (durable) addDurableFunction(registry, durable.kind, metadata.name, durable.options, process.env);
  return durable !== undefined;
});
/** The names of Respool's functions that gave way to the app's own. */
export const leftOut = new Set<string>();
