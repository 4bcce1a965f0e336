import { messageOf } from "../util/errors.js";
import type { Log } from "../util/runtime.js";
import type { PingCall } from "./pings.js";

const answerMilliseconds = 5000;

/** Calls the ping function under `address`. An app that refuses its own calls is told so once. */
export function pingCallTo(address: string, log: Pick<Log, "warn">): PingCall {
  let warned = false;
  return async (queue) => {
    try {
      const signal = AbortSignal.timeout(answerMilliseconds);
      const reply = await fetch(`${address}/${queue}`, { method: "POST", redirect: "manual", signal });
      await reply.body?.cancel();
      if (reply.status !== 204) throw new Error(`It answered ${reply.status}.`);
      return true;
    } catch (error) {
      if (!warned)
        log.warn(
          `Respool could not call ${address}, so timers and some messages may wait for the next poll of an idle ` +
            `queue. If this lasts, let the app reach that path, or lower maxPollingInterval. ${messageOf(error)}`,
        );
      warned = true;
      return false;
    }
  };
}
