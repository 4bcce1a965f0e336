// What `npm start` loads for the manual's examples. One of these damages data on purpose, so none is packaged.
import "./order.js";
import "./approval.js";
import "./stale-status.js";
import "./customers.js";
