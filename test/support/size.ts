/** A large scenario runs at a size that is enough to prove its point, and at its full size with `FULL_SIZE=1`. */
export function size(sizes: { usual: number; full: number }): number {
  return process.env.FULL_SIZE === "1" ? sizes.full : sizes.usual;
}

/** A scenario that kills a process after a write tries one write in this many. Each kill costs a process's start. */
export const killStride = size({ usual: 3, full: 1 });
