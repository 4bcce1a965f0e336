/** .NET counts time in ticks of 100 ns, and tells two messages of one moment apart by one tick. */
const ticksInAMillisecond = 10_000n;

/** The least .NET time, which a message has in place of one that was not set. */
export const noTime = "0001-01-01T00:00:00";

/** Since 1970. A time with no zone is UTC. */
export function ticksOf(time: string = noTime): bigint {
  const [, seconds = "", fraction = "", zone] = /^(.{19})(?:\.(\d{1,7})\d*)?(.*)$/.exec(time) ?? [];
  return BigInt(Date.parse(seconds + (zone || "Z"))) * ticksInAMillisecond + BigInt(fraction.padEnd(7, "0"));
}

export function millisecondsOf(time: string | undefined): number {
  return Number(ticksOf(time) / ticksInAMillisecond);
}

/** With all seven digits, as .NET's round-trip format has it. */
export function timeOfTicks(ticks: bigint): string {
  const time = new Date(Number(ticks / ticksInAMillisecond)).toISOString();
  return time.replace("Z", `${String(ticks % ticksInAMillisecond).padStart(4, "0")}Z`);
}
