// What the app and its clients must agree on, besides the replies.

/** Stands in the path for an id that is given as `?instanceId=`, where every id can travel. */
export const idInQuery = "-";

/** Stands in the path for an entity's empty key, as in the official API. */
export const emptyKey = "$";

/** By this a client tells Respool's response from that of the app's own function on the same route. */
export const respoolHeader = "x-respool";

/** The official lists have their continuation token here, and not in their body. */
export const continuationHeader = "x-ms-continuation-token";

/** These history rows say nothing of what the orchestrator did, so clients hide them. */
export const episodeMarkers: readonly string[] = ["OrchestratorStarted", "OrchestratorCompleted"];

/** A job is an operation or a scan. */
export function jobHasEnded({ state }: { readonly state: string }): boolean {
  return state !== "running" && state !== "stalled";
}
