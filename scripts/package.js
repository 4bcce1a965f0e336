// Makes the zip that Azure runs: `npm run package [-- FILE]`. It builds apart from dist/, which may hold stale files.
import { execSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import AdmZip from "adm-zip";

const zipFile = resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? "respool.zip");
const stage = mkdtempSync(join(tmpdir(), "respool-package-"));
const dist = join(stage, "dist");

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

  const zip = new AdmZip();
  // Node never reads types or source maps, and Azure unpacks the whole zip at each cold start.
  zip.addLocalFolder(stage, "", (path) => !/\.(d\.[cm]?ts|[cm]?[jt]s\.map)$/.test(path));
  await zip.writeZipPromise(zipFile, { overwrite: true });
  console.log(`Wrote ${zipFile} (${Math.round(statSync(zipFile).size / 1e6)} MB)`);
} finally {
  rmSync(stage, { recursive: true, force: true });
}
