import { expect } from "vitest";
import type { EventType } from "../../lib/history/events.js";
import { waitFor } from "../support/wait.js";
import type { Call, Rule } from "./peer/peer.js";
import type { ActivityName, Json, Step } from "./peer/program.js";
import type { Rig } from "./rig.js";

/** One root instance on the official runtime, with its own rules and its own record of activity calls. */
export class Stage {
  private callsBefore = 0;

  constructor(
    readonly rig: Rig,
    readonly id: string,
  ) {}

  get peer() {
    return this.rig.peer;
  }

  get api() {
    return this.rig.api;
  }

  async rule(name: ActivityName, rule: Rule): Promise<void> {
    await this.peer.rule(this.id, name, rule);
  }

  async break(...names: ActivityName[]): Promise<void> {
    for (const name of names) await this.rule(name, { fail: `${name} is down` });
  }

  async fix(...names: ActivityName[]): Promise<void> {
    for (const name of names) await this.rule(name, {});
  }

  async start(steps: Step, input?: Json): Promise<void> {
    await this.peer.start("Order", { steps, input }, { id: this.id });
  }

  async runTo(status: "Completed" | "Failed", steps: Step, input?: Json): Promise<void> {
    await this.start(steps, input);
    expect((await this.peer.waitForEnd(this.id)).runtimeStatus).toBe(status);
  }

  /** The output, by the official client. */
  async completed(id = this.id): Promise<Json> {
    const { runtimeStatus, output } = await this.peer.waitForEnd(id);
    expect({ runtimeStatus, output }).toMatchObject({ runtimeStatus: "Completed" });
    return output;
  }

  async events(id = this.id) {
    return (await this.rig.hub.histories.read(id))?.events ?? [];
  }

  /** Also waits for the episode's Instances row, which the runtime writes after its history. */
  async recorded(type: EventType, count = 1, id = this.id): Promise<void> {
    const check = async () => {
      const events = await this.events(id);
      const updated = (await this.rig.hub.instances.get(id))?.lastUpdatedTime;
      return (
        events.filter((event) => event.type === type).length >= count && updated! >= events.at(-1)!.timestamp
      );
    };
    await waitFor(check, { what: `${count} of ${type} in the history of ${id}`, intervalMs: 500 });
  }

  /** From now on, `calls` gives only later ones. */
  async forgetCalls(): Promise<void> {
    this.callsBefore = (await this.peer.calls(this.id)).length;
  }

  async calls(): Promise<Call[]> {
    return (await this.peer.calls(this.id)).slice(this.callsBefore);
  }

  async ran(): Promise<string[]> {
    return (await this.calls()).map((call) => call.name);
  }

  async begun(name: ActivityName): Promise<void> {
    await waitFor(async () => (await this.ran()).includes(name), {
      what: `a call of ${name} for ${this.id}`,
    });
  }
}
