// Makes the zip that Azure runs: `npm run package [-- FILE]`. It builds apart from dist/, which may hold stale files.
// With --scenarios, the zip also holds what `npm run test:azure` runs.
import { execSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve, sep } from "node:path";
import { parseArgs } from "node:util";
import AdmZip from "adm-zip";
import { addScenarios } from "./add-scenarios.js";

const { values, positionals } = parseArgs({
  options: { scenarios: { type: "boolean" } },
  allowPositionals: true,
});
const usualName = values.scenarios ? "respool-scenarios.zip" : "respool.zip";
const zipFile = resolve(process.env.INIT_CWD ?? ".", positionals[0] ?? usualName);
const stage = mkdtempSync(join(tmpdir(), "respool-package-"));
const dist = join(stage, "dist");

// Azure unpacks the whole zip at each cold start, and Node never reads types, source maps or builds for browsers.
const unread = [
  /\.(d\.[cm]?ts|[cm]?[jt]s\.map)$/,
  /node_modules\/@azure\/msal-browser\//,
  /node_modules\/@(azure|azure-rest|typespec)\/[^/]+\/dist\/(browser|react-native|workerd)\//,
  /node_modules\/@opentelemetry\/[^/]+\/build\/(esm|esnext)\//,
];

try {
  execSync(
    `tsc --outDir "${dist}" --incremental false --tsBuildInfoFile null --sourceMap false --declaration false`,
    {
      stdio: "inherit",
    },
  );
  execSync(`npm run --silent build:console -- --outdir="${join(dist, "lib/console")}"`, { stdio: "inherit" });
  rmSync(join(dist, "functions/samples"), { recursive: true });
  for (const file of ["host.json", "package.json", "package-lock.json", ".npmrc", "LICENSE"]) {
    cpSync(file, join(stage, file));
  }
  // Azurite is the optional package. A zip cannot carry the links of node_modules/.bin.
  execSync(
    "npm ci --omit=dev --omit=optional --ignore-scripts --no-bin-links --prefer-offline --loglevel=error",
    {
      cwd: stage,
      stdio: "inherit",
    },
  );
  if (values.scenarios) addScenarios(stage);

  const zip = new AdmZip();
  zip.addLocalFolder(stage, "", (path) => !unread.some((pattern) => pattern.test(path.replaceAll(sep, "/"))));
  await zip.writeZipPromise(zipFile, { overwrite: true });
  console.log(`Wrote ${zipFile} (${Math.round(statSync(zipFile).size / 1e6)} MB)`);
} finally {
  rmSync(stage, { recursive: true, force: true });
}
