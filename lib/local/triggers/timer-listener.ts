import type { Runtime } from "../../util/runtime.js";
import type { Invoke } from "../invocation/invoker.js";
import type { Listener } from "./listener.js";
import type { TimerTrigger } from "./read-triggers.js";

/** Looking at the clock again this often keeps a schedule right after the machine has slept. */
const longestSleepMs = 60_000;

const timerInfo = JSON.stringify({
  Schedule: { AdjustForDST: true },
  ScheduleStatus: null,
  IsPastDue: false,
});

/** One run at a time: occurrences that pass during a run are skipped, and a failed run is not repeated. */
export function listenToTimer(trigger: TimerTrigger, invoke: Invoke, runtime: Runtime): Listener {
  const stopping = new AbortController();
  let running: Promise<unknown> = Promise.resolve();

  async function runOnSchedule(): Promise<void> {
    let due = trigger.runOnStartup ? runtime.now() : trigger.schedule(runtime.now());
    while (!stopping.signal.aborted) {
      const waitMs = due.getTime() - runtime.now().getTime();
      if (waitMs > 0) {
        await runtime.sleep(Math.min(waitMs, longestSleepMs));
        continue;
      }
      running = invoke(trigger.target, { json: timerInfo });
      await running;
      due = trigger.schedule(runtime.now());
    }
  }

  void runOnSchedule();
  return {
    async drain() {
      stopping.abort();
      await running;
    },
  };
}
