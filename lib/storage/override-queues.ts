import type { Queue, Storage } from "./ports.js";

/** The same storage, with some calls of each queue replaced. Storages and queues are plain objects, not classes. */
export function overrideQueues(storage: Storage, overrides: (queue: Queue) => Partial<Queue>): Storage {
  return {
    ...storage,
    queue(name) {
      const queue = storage.queue(name);
      return { ...queue, ...overrides(queue) };
    },
  };
}
