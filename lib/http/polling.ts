import type { Runtime } from "../util/runtime.js";

/** Reads until `ended` holds or the time is up, often at first and less so later. Gives the last reading. */
export async function pollUntil<T>(
  runtime: Runtime,
  seconds: number,
  read: () => Promise<T>,
  ended: (value: T) => boolean,
): Promise<T> {
  const deadline = runtime.now().getTime() + seconds * 1000;
  for (let pause = 20; ; pause = Math.min(pause * 1.3, 1000)) {
    const value = await read();
    const left = deadline - runtime.now().getTime();
    if (ended(value) || left <= 0) return value;
    await runtime.sleep(Math.min(pause, left));
  }
}
