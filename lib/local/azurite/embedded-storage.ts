import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Runtime } from "../../util/runtime.js";
import { cannotStart } from "../log.js";
import { launchAzurite, type Azurite } from "./azurite-process.js";

/**
 * Starts Azurite on a folder that nothing else is using. The locks are local sockets, which the system
 * frees however their process ends. The host holds one. Azurite holds the other, because it goes on
 * saving for a moment after a host was killed.
 */
export async function startEmbeddedStorage(
  folder: string,
  durable: boolean,
  runtime: Runtime,
): Promise<Azurite> {
  mkdirSync(folder, { recursive: true });
  if (!(await take(lockAddress(folder, "host")))) {
    throw cannotStart(
      `Another host is using ${folder}.`,
      "Stop it, start in another folder, or set AzureWebJobsStorage.",
    );
  }
  const lock = lockAddress(folder, "azurite");
  while (await isHeld(lock)) await runtime.sleep(100);
  const azurite = await launchAzurite({ folder, lock, durable });
  writeFileSync(join(folder, ".gitignore"), "*\n");
  writeFileSync(join(folder, "connection-string"), azurite.connectionString);
  return azurite;
}

function lockAddress(folder: string, holder: string): string {
  const name = `respool-${holder}-${createHash("sha256").update(realpathSync(folder)).digest("hex").slice(0, 16)}`;
  if (process.platform === "linux") return `\0${name}`;
  return process.platform === "win32" ? `\\\\.\\pipe\\${name}` : join(tmpdir(), name);
}

async function take(address: string): Promise<boolean> {
  if (await isHeld(address)) return false;
  try {
    await once(
      createServer((socket) => socket.destroy())
        .listen(address)
        .unref(),
      "listening",
    );
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return false;
    throw error;
  }
}

async function isHeld(address: string): Promise<boolean> {
  const socket = connect(address);
  try {
    await once(socket, "connect");
    return true;
  } catch {
    // Where a socket is a file, a killed holder leaves it behind.
    if (address.startsWith("/")) rmSync(address, { force: true });
    return false;
  } finally {
    socket.destroy();
  }
}
