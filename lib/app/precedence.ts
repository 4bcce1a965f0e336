import { compete, type HttpFunction } from "../routing/http-functions.js";
import type { Log } from "../util/runtime.js";
import type { Registrations } from "./registrations.js";

const described = ({ name, methods, route }: HttpFunction): string =>
  `${name} (${methods.join(",") || "any method on"} ${route})`;

/**
 * Withdraws each of Respool's functions that could get a request meant for one of the app's, and adds its name to
 * `leftOut`. The host goes by name, and ours are fixed, so only a function that is not there is sure to lose.
 * It goes whole: the rest of its paths, such as a start with an id, would lead round the app's checks.
 */
export function giveWayToApp(
  registrations: Registrations,
  ours: readonly HttpFunction[],
  leftOut: Set<string>,
  log: Pick<Log, "warn">,
): void {
  if (!registrations.findEarlier()) {
    log.warn(
      'This worker does not show Respool the functions that were registered before it loaded. Import "respool" first.',
    );
  }
  registrations.forEach((theirs) => {
    if (ours.some(({ name }) => name === theirs.name)) return;
    const losers = ours.filter((each) => !leftOut.has(each.name) && compete(each, theirs));
    if (losers.length === 0) return;
    for (const { name } of losers) {
      registrations.withdraw(name);
      leftOut.add(name);
    }
    log.warn(
      `The app's own routes come first. For its function ${described(theirs)}, Respool leaves out ` +
        `${losers.map(described).join(", ")}. The respool command, the console and runbooks cannot use what is ` +
        `left out. To have it back, give ${theirs.name} a route of its own.`,
    );
  });
}
