import type { Runtime } from "../../../lib/util/runtime.js";
import { Engine } from "../../../lib/engine/engine.js";
import type { Registry } from "../../../lib/engine/registry.js";
import { TaskHub } from "../../../lib/hub/hub.js";
import type { Storage } from "../../../lib/storage/ports.js";

export type App = ReturnType<typeof boot>;

/** The engine as one process of a world has it, or as the world itself does. */
export function boot(
  { runtime, storage }: { runtime: Runtime; storage: Storage },
  registry: Registry,
  settings = { allowReplayingTerminalInstances: false, cacheMegabytes: 128 },
  fanOutMessages?: number,
) {
  const names = { name: "Sim", alias: "Sim", connection: "Store" };
  const hub = new TaskHub({ runtime, storage, ...names, kind: "own", writable: true, partitionCount: 1 });
  const engine = new Engine({ hub, registry, settings, fanOutMessages });
  const queues = {
    [hub.names.control(0)]: engine.handleControl.bind(engine),
    [hub.names.activities]: engine.handleActivity.bind(engine),
  };
  return { hub, registry, engine, queues };
}
