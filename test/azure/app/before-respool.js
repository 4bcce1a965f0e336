import { tables } from "./names.js";
import { takeRoute } from "./own-route.js";

// So that the zip needs no settings of its own.
function allow(setting, ...names) {
  process.env[setting] = [process.env[setting]?.trim(), ...names].filter(Boolean).join();
}
allow("RESPOOL_SCAN_TABLES", tables.rows, tables.copy);
allow("RESPOOL_COPY_DESTINATIONS", tables.copy);

// To see a function that was registered this early, Respool relies on the worker's internals.
takeRoute("takesResend", "poison/{action}");
