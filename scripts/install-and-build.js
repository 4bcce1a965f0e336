// Runs before `npm start` and `npm test`, so that either works alone on a fresh clone. Needs only Node.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

/** @param {string} path */
function lockedPackages(path) {
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).packages : {};
}

/** Compares the lock file with npm's record of what it installed. File times would not survive a checkout. */
function isInstalled() {
  const { "": root, ...wanted } = lockedPackages("package-lock.json");
  const installed = lockedPackages("node_modules/.package-lock.json");
  const ownOptional = Object.keys(root.optionalDependencies).map((name) => `node_modules/${name}`);
  return Object.entries(wanted).every(([path, { version, optional, devOptional }]) =>
    path in installed
      ? installed[path].version === version && existsSync(path)
      : (optional || devOptional) && !ownOptional.includes(path),
  );
}

// Installing builds too, by `prepare`. The build needs the development packages whatever NODE_ENV says.
const command = isInstalled() ? "npm run --silent build" : "npm ci --include=dev --include=optional";
process.exitCode = spawnSync(command, { shell: true, stdio: "inherit" }).status ?? 1;
