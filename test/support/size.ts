/** A large scenario runs at a size that is enough to prove its point, and at its full size with `FULL_SIZE=1`. */
export function size(sizes: { usual: number; full: number }): number {
  return process.env.FULL_SIZE === "1" ? sizes.full : sizes.usual;
}
