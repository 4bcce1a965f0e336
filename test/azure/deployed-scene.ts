import { forAll } from "../../lib/util/concurrency.js";
import { Scene } from "../scenarios/scene.js";
import { Api, instance, ok } from "../support/api.js";
import { waitFor } from "../support/wait.js";
import type { DeployedApp } from "./deployed-app.js";

/** Starts instances only under the prefix, by which they are found again for the purge. */
class PrefixedApi extends Api<DeployedApp> {
  private started = 0;

  constructor(
    app: DeployedApp,
    private readonly prefix: string,
  ) {
    super(app);
  }

  override async start(...[name, input, id, query]: Parameters<Api["start"]>): Promise<string> {
    if (id?.startsWith(this.prefix) === false) throw new Error(`Pass the id "${id}" through own().`);
    return super.start(name, input, id ?? `${this.prefix}${++this.started}`, query);
  }
}

/** The part of a deployed app's hub whose ids start with one prefix. */
export class DeployedScene extends Scene {
  readonly api: Api<DeployedApp>;
  readonly own = (name: string) => this.prefix + name;

  constructor(
    app: DeployedApp,
    readonly prefix: string,
  ) {
    super();
    this.api = new PrefixedApi(app, prefix);
  }

  /** The scenarios of different files use the same names. */
  part(name: string): DeployedScene {
    return new DeployedScene(this.api.host, this.own(`${name}-`));
  }

  /** Azure chooses the process. */
  via(): Api<DeployedApp> {
    return this.api;
  }

  /** Calls one of the actions in app/routes.js. */
  async act(action: string, name: string, fields?: object) {
    return (await ok(this.api.post(`scenarios/${action}`, { name, ...fields }))).result;
  }

  runsOf(...labels: string[]): Promise<number[]> {
    return Promise.all(labels.map((label) => this.act("runs", label)));
  }

  open(gate: string): Promise<void> {
    return this.act("open", gate);
  }

  async isGone(id: string): Promise<boolean> {
    const replies = await Promise.all([this.api.get(instance(id)), this.api.get(instance(id, "history"))]);
    return replies.every(({ status }) => status === 404);
  }

  /** Purges by id, which takes live instances too, and does not rest on the filters that are under test. */
  async purge(): Promise<void> {
    await waitFor(
      async () => {
        const listed = await this.api.list({ instanceIdPrefix: this.prefix });
        const ids = listed.map(({ instanceId }) => instanceId).filter((id) => id.startsWith(this.prefix));
        await forAll(ids, (id) => this.api.delete(instance(id), { recursive: true, wait: 100 }));
        return ids.length === 0;
      },
      { what: `the instances under ${this.prefix} to be purged` },
    );
    await this.act("remove-rows", this.prefix);
  }
}
