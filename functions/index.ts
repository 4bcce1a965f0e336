// The one entry. Importing it registers every trigger and route of Respool, and no sample.
import "./lifecycle.js";
import "./http.js";
import "./queues.js";
import "./bindings.js";
import "./timers.js";
