// One JavaScript app, on the official runtime and on Respool.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Api } from "../../support/api.js";
import { startAzurite, type TestStorage } from "../../support/azurite.js";
import { startHost } from "../../support/host.js";
import { size } from "../../support/size.js";
import { startPeer, type Peer } from "../peer/peer.js";
import { fixedPrograms, randomProgram } from "./programs.js";

const seeds = Array.from({ length: size({ usual: 12, full: 200 }) }, (_, index) => index + 1);
const programs = Object.entries({
  ...fixedPrograms,
  ...Object.fromEntries(seeds.map((seed) => [`seed ${seed}`, randomProgram(seed)])),
});

let storage: TestStorage;
beforeAll(async () => void (storage = await startAzurite()));
afterAll(() => storage.stop());

const startOurs = async (hub: string) =>
  new Api(await startHost({ storage, app: "test/interop/javascript/on-respool.js", env: { RESPOOL_HUB: hub } }));

describe("both runtimes agree", () => {
  let api: Api;
  let peer: Peer;
  beforeAll(async () => {
    api = await startOurs("Ours");
    peer = await startPeer("javascript", { connectionString: storage.connectionString, hub: "Theirs" });
  });
  afterAll(() => Promise.all([api?.host.kill(), peer?.kill()]));

  test.concurrent.for(programs)("%s", async ([id, steps]) => {
    const outcomeOf = ({ runtimeStatus, output, customStatus }) => ({ runtimeStatus, output, customStatus });
    const [ours, theirs] = await Promise.all([api.run("Order", { steps }, id), peer.run(id, steps)]);
    expect(outcomeOf(ours)).toEqual(outcomeOf(theirs));
  });
});
