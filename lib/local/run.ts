import { noTelemetry, systemRuntime } from "../util/runtime.js";
import { Host, type HostOptions } from "./host.js";
import { inDetail, maskedLog, oneLine } from "./log.js";

/** Runs the host until a signal or a fault, then ends the process: the app may have left timers running. */
export async function runHost(options: HostOptions): Promise<never> {
  const log = maskedLog(options.key);
  // Only the first reason counts. One Ctrl-C arrives twice under npm, which passes it on as well.
  let end: (fault?: string) => void = () => undefined;
  const ended = new Promise<string | undefined>((resolve) => (end = resolve));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => end());
  process.on("uncaughtException", (error) => end(`Uncaught ${inDetail(error)}`));
  // A closed terminal or pipe must not cut the stop short.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

  const onFatal = (error: unknown): void => end(oneLine(error));
  const host = new Host(options, systemRuntime(noTelemetry, log), onFatal);
  // Not masked: scripts read this line, and it holds no key.
  host.start().then((address) => console.log(`Ready: ${address}`), onFatal);

  const fault = await ended;
  if (fault !== undefined) log.error(`error: ${fault}`);
  await host.stop();
  process.exit(fault === undefined ? 0 : 1);
}
