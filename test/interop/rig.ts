import { afterAll, beforeAll } from "vitest";
import type { TaskHub } from "../../lib/hub/hub.js";
import { Api } from "../support/api.js";
import { startAzurite, type TestStorage } from "../support/azurite.js";
import { startHost, type HostOptions, type TestHost } from "../support/host.js";
import { startStorageProxy, type StorageProxy } from "../support/storage-proxy.js";
import { openHub } from "./hubs.js";
import type { PeerSettings } from "./peer-settings.js";
import { startPeer, type Peer, type PeerKind } from "./peer.js";

export const attachedHub = "Orders";

/** The official worker on a hub, and Respool attached to that hub through a proxy. */
export interface Rig {
  storage: TestStorage;
  /** Sees all that Respool asks of storage. */
  proxy: StorageProxy;
  peer: Peer;
  host: TestHost;
  /** Every call names the attached hub. */
  api: Api;
  /** Direct, for staging faults. */
  hub: TaskHub;
}

export interface RigOptions {
  settings?: Partial<PeerSettings>;
  options?: HostOptions;
  /** Sends the official worker's requests through the proxy too. */
  proxyWorker?: boolean;
}

/** For the tests of one suite. Its fields are set once they begin. */
export function useRig(kind: PeerKind, { settings, options, proxyWorker }: RigOptions = {}): Rig {
  const rig = {} as Rig;
  beforeAll(async () => {
    rig.storage = await startAzurite();
    const { connectionString } = rig.storage;
    rig.proxy = await startStorageProxy(connectionString);
    const route = proxyWorker ? rig.proxy : rig.storage;
    rig.peer = await startPeer(kind, {
      connectionString: route.connectionString,
      hub: attachedHub,
      ...settings,
    });
    rig.hub = openHub(connectionString, attachedHub);
    const env = {
      RESPOOL_ATTACHED_HUBS: attachedHub,
      RESPOOL_WRITABLE_HUBS: attachedHub,
      RESPOOL_SWEEP_SCHEDULE: "off",
      ...options?.env,
    };
    rig.host = await startHost({ storage: rig.proxy, ...options, env });
    rig.api = new Api(rig.host, attachedHub);
  });
  afterAll(async () => {
    await Promise.all([rig.peer?.kill(), rig.host?.kill()]);
    await rig.proxy?.stop();
    await rig.storage?.stop();
  });
  return rig;
}
