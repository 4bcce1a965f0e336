import * as api from "./df/api.js";

export * from "./df/api.js";

/** Node gives a CommonJS package such as `durable-functions` a default export, so apps may rely on one. */
export default api;
