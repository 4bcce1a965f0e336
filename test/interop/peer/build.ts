import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

/** "plain" is the Durable Task Framework alone. The others are the Durable Functions extension in a WebJobs host. */
export const peers = {
  plain: { project: "Plain", workerRuntime: undefined },
  extension: { project: "Extension", workerRuntime: "dotnet" },
  isolated: { project: "Extension", workerRuntime: "dotnet-isolated" },
  javascript: { project: "Extension", workerRuntime: "node" },
} as const;

export type PeerKind = keyof typeof peers;
export const peerKinds: readonly PeerKind[] = ["plain", "extension"];
export const outOfProcessKinds: readonly PeerKind[] = ["isolated", "javascript"];

export const dotnetEnvironment = { ...process.env, DOTNET_CLI_TELEMETRY_OPTOUT: "1", DOTNET_NOLOGO: "1" };

const inDotnetFolder = (path: string) => fileURLToPath(new URL(`../dotnet/${path}`, import.meta.url));

export function assemblyOf(kind: PeerKind): string {
  const { project } = peers[kind];
  return inDotnetFolder(`${project}/bin/Release/net10.0/${project}.dll`);
}

/** Also vitest's global setup. It leaves no build server running. */
export default function buildPeers(): void {
  const options = ["--configuration", "Release", "--disable-build-servers", "--verbosity", "quiet"];
  const build = spawnSync("dotnet", ["build", inDotnetFolder("Peers.slnx"), ...options], {
    env: dotnetEnvironment,
    encoding: "utf8",
  });
  if (build.status === 0) return;
  if (build.signal) throw new Error(`The build of the official runtime was stopped by ${build.signal}.`);
  throw new Error(
    "The official runtime could not be built. These tests need the .NET 10 SDK, with dotnet on the PATH " +
      `(https://dotnet.microsoft.com/download), and NuGet.\n${build.error?.message ?? build.stdout + build.stderr}`,
  );
}
