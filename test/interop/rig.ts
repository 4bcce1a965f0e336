import { afterAll, beforeAll } from "vitest";
import type { TaskHub } from "../../lib/hub/hub.js";
import { Api } from "../support/api.js";
import { startAzurite, type TestStorage } from "../support/azurite.js";
import { startHost, type HostOptions, type TestHost } from "../support/host.js";
import { startStorageProxy, type StorageProxy } from "../support/storage-proxy.js";
import { openHub } from "./hubs.js";
import type { PeerSettings } from "./peer/peer-settings.js";
import { startPeer, type Peer, type PeerKind } from "./peer/peer.js";

export const attachedHub = "Orders";
export const attachment = {
  RESPOOL_ATTACHED_HUBS: attachedHub,
  RESPOOL_WRITABLE_HUBS: attachedHub,
  RESPOOL_SWEEP_SCHEDULE: "off",
};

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
    // Official clients follow a large value's address only if it has their own blob endpoint.
    const blobs = /BlobEndpoint=[^;]+/;
    const sameBlobs = connectionString.replace(blobs, blobs.exec(rig.proxy.connectionString)![0]);
    const route = proxyWorker ? rig.proxy.connectionString : sameBlobs;
    rig.peer = await startPeer(kind, { connectionString: route, hub: attachedHub, ...settings });
    rig.hub = openHub(connectionString, attachedHub);
    const env = { ...attachment, ...options?.env };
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
