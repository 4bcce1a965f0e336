import { existsSync, realpathSync, statSync } from "node:fs";
import { createRequire, register } from "node:module";
import { pathToFileURL } from "node:url";
import { cannotStart, hasRemedy, oneLine } from "../log.js";
import { interceptRequire } from "./functions-core.js";
import { isShared } from "./shared-packages.js";

const ownRequire = createRequire(import.meta.url);

/** The real path, since that is where Node resolves the file's imports from. */
export function findAppFile(path: string): string {
  if (!existsSync(path) || !statSync(path).isFile()) {
    throw cannotStart(`There is no app file at ${path}.`, "Give --app the path of a JavaScript file.");
  }
  if (/\.[cm]?ts$/.test(path)) {
    throw cannotStart(`${path} is TypeScript.`, "Compile it, and give --app the JavaScript file.");
  }
  return realpathSync(path);
}

/**
 * Loads the user's file, then the entry of the copy of Respool that this file resolves. Node runs a
 * module once, so nothing registers twice if the file has imported that entry itself.
 */
export async function loadApp(appFile: string | undefined): Promise<void> {
  let resolver = ownRequire;
  if (appFile !== undefined) {
    if (resolves(createRequire(appFile), "respool/package.json")) resolver = createRequire(appFile);
    else shareOwnPackages();
    await load(appFile);
  }
  await load(resolver.resolve("respool/functions"));
}

function resolves(require: NodeJS.Require, id: string): boolean {
  try {
    require.resolve(id);
    return true;
  } catch {
    return false;
  }
}

/** Lets a file with no Respool of its own use the running copy, by `require` or by `import`. */
function shareOwnPackages(): void {
  interceptRequire((id, proceed) => proceed(isShared(id) ? ownRequire.resolve(id) : id));
  register("./shared-packages.js", import.meta.url);
}

async function load(file: string): Promise<void> {
  try {
    await import(pathToFileURL(file).href);
  } catch (error) {
    // An error with a remedy, such as a wrong setting, is not the file's fault.
    if (hasRemedy(error)) throw error;
    const reason = oneLine(error).replace(/\.$/, "");
    throw cannotStart(`Could not load ${file}: ${reason}${placeOf(error)}.`, "Fix it and start again.");
  }
}

/** The innermost line of the stack that is in neither Node nor a dependency. */
function placeOf(error: unknown): string {
  const places = (error instanceof Error ? error.stack : undefined)?.match(/[^\s(]+\.[cm]?js:\d+/g) ?? [];
  const place = places.find((at) => !at.includes("node_modules") && !at.includes("/lib/local/"));
  return place === undefined ? "" : ` (at ${place})`;
}
