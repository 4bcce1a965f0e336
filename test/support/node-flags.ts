/**
 * For the processes that tests start. Few live long enough to repay V8's optimizing compiler, or to grow its young
 * heap step by step, so these flags save about a quarter of their CPU time.
 */
export const shortLived = ["--no-opt", "--min-semi-space-size=16", "--initial-old-space-size=128"];
