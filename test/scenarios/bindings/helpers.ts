import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";

export const call = (name: string, input?: unknown): object => ({ name, input });

export class BindingsRig extends Rig {
  constructor() {
    const env = { AzureFunctionsJobHost__extensions__queues__visibilityTimeout: "00:00:00" };
    super({ app: "test/scenarios/bindings/app.js", proxied: true, leaseSeconds: 3, env });
  }

  async results(...calls: object[]): Promise<unknown[]> {
    return (await this.api.run("calls", calls)).output;
  }

  async blob(container: string, name: string): Promise<string | undefined> {
    const bytes = await this.hub.storage.container(container).get(name);
    return bytes && Buffer.from(bytes).toString();
  }

  /** Pings, which stay in the queue of a disabled function, do not count. */
  holds(name: string, count: number): Promise<unknown> {
    const queue = this.hub.storage.queue(name);
    return waitFor(async () => {
      const pings = (await queue.peek(32)).filter(({ body }) => atob(body).includes("respoolBell"));
      return (await queue.approximateCount()) - pings.length === count;
    });
  }

  /** The instance's output, with the minute timer's work done as often as it takes. */
  async tended(id: string): Promise<unknown[]> {
    await waitFor(async () => {
      await this.api.post("tend");
      return (await this.api.status(id)).runtimeStatus === "Completed";
    });
    return (await this.api.status(id)).output;
  }

  /** The blobs that hold a message or a pending result of this instance. */
  async workBlobs(id: string): Promise<string[]> {
    const { blobs } = await this.hub.payloads.container.list(`${id}/`);
    return blobs.map(({ name }) => name).filter((name) => /\/(outputs|message)-/.test(name));
  }
}
