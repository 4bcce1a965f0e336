import { setImmediate } from "node:timers";

interface Appointment {
  readonly at: number;
  readonly order: number;
  readonly act: () => void;
  /** Once this says so, the appointment is dropped without moving the clock. */
  readonly obsolete?: () => boolean;
}

const before = (a: Appointment, b: Appointment) => (a.at === b.at ? a.order < b.order : a.at < b.at);

/** Virtual time. One thing happens at a time, and all the promises that it wakes run before the next. */
export class Clock {
  now = Date.parse("2030-01-01T00:00:00Z");
  private readonly heap: Appointment[] = [];
  private order = 0;

  after(milliseconds: number, act: () => void, obsolete?: () => boolean): void {
    const { heap } = this;
    const entry = { at: this.now + Math.max(0, Math.ceil(milliseconds)), order: this.order++, act, obsolete };
    let index = heap.length;
    while (index > 0 && before(entry, heap[(index - 1) >> 1]!)) {
      heap[index] = heap[(index - 1) >> 1]!;
      index = (index - 1) >> 1;
    }
    heap[index] = entry;
  }

  /** Goes on until nothing is left before `until`, or `stop`, which may throw, says so. */
  run(until: number, stop: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const step = () => {
        try {
          while (this.heap[0]?.obsolete?.()) this.take();
          if (stop() || this.heap.length === 0 || this.heap[0]!.at > until) return resolve();
          const next = this.take();
          this.now = next.at;
          next.act();
          setImmediate(step);
        } catch (error) {
          reject(error);
        }
      };
      setImmediate(step);
    });
  }

  private take(): Appointment {
    const { heap } = this;
    const [first, last] = [heap[0]!, heap.pop()!];
    if (first === last) return first;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && before(heap[child + 1]!, heap[child]!)) child++;
      if (!before(heap[child]!, last)) break;
      heap[index] = heap[child]!;
      index = child;
    }
    heap[index] = last;
    return first;
  }
}
