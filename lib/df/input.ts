import type { DurableClientInput } from "durable-functions";

/**
 * Lets `extraInputs: [df.input.durableClient()]` stay in an app. `getClient` needs no binding.
 *
 * The host must never hear of this input, since only the official extension serves its type.
 * `@azure/functions` files each input as `bindings[input.name]`, and the language worker sends on that object's own
 * entries: under this one name, it is not among them. A test holds the library to that.
 */
export function durableClient(): DurableClientInput {
  return { type: "durableClient", name: "__proto__" };
}
