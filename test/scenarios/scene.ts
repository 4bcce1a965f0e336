import type { Api } from "../support/api.js";
import type { HttpApp } from "../support/http-app.js";
import { waitFor } from "../support/wait.js";

/**
 * What a scenario may use if it is to run against a deployed app too, whose hub can hold other people's instances.
 * Such a scenario passes each id, label, gate and idempotency key through `own`, and filters by such a prefix.
 */
export abstract class Scene {
  abstract get api(): Api<HttpApp>;

  /** Consecutive numbers reach different processes, where the test can choose. */
  abstract via(n: number): Api<HttpApp>;

  /** A name that no other run uses. */
  abstract readonly own: (name: string) => string;

  /** How often the activity `step` has begun with each of these labels. */
  abstract runsOf(...labels: string[]): Promise<number[]>;

  /** Lets through every step that waits at this gate. */
  abstract open(gate: string): void | Promise<void>;

  /** Whether the instance has neither status nor history. */
  abstract isGone(id: string): Promise<boolean>;

  /** Once a step has begun with each of these labels. */
  begun(...labels: string[]) {
    return waitFor(async () => !(await this.runsOf(...labels)).includes(0), { what: `${labels} to begin` });
  }

  /** Once the orchestrator has set this custom status. */
  says(id: string, customStatus: unknown) {
    const says = async () =>
      JSON.stringify((await this.api.status(id)).customStatus) === JSON.stringify(customStatus);
    return waitFor(says, { what: `${id} to say ${JSON.stringify(customStatus).slice(0, 100)}` });
  }

  async events(id: string, type: string) {
    return (await this.api.history(id)).events.filter((event) => event.type === type);
  }
}
