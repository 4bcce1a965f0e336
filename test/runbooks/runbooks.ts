import { execFile } from "node:child_process";
import { join } from "node:path";
import { projectFolder } from "../support/host.js";

export interface Ran {
  code: number;
  /** What the runbook put out, as objects. */
  results: Record<string, unknown>[];
  said: string;
}

function run(program: string, args: string[], env: object): Promise<Ran> {
  const options = {
    env: { ...process.env, POWERSHELL_TELEMETRY_OPTOUT: "1", POWERSHELL_UPDATECHECK: "Off", ...env },
  };
  return new Promise((resolve, reject) => {
    execFile(program, args, options, (error, stdout, stderr) => {
      if (typeof error?.code === "string")
        return reject(new Error(`These tests need ${program} on the PATH.`));
      const results = stdout.split("\n").filter((line) => line.startsWith("{"));
      resolve({
        code: error?.code ?? 0,
        results: results.map((line) => JSON.parse(line)),
        said: stdout + stderr,
      });
    });
  });
}

export function shell(env: object, ...args: string[]): Promise<Ran> {
  return run(join(projectFolder, "runbooks/respool.sh"), args, env);
}

function powerShell(env: object, parameters: object): Promise<Ran> {
  const script = `
    $given = $env:GIVEN | ConvertFrom-Json -AsHashtable
    try { & $env:SCRIPT @given | ForEach-Object { ConvertTo-Json $_ -Compress -Depth 9 } }
    catch { Write-Host $_.Exception.Message; exit 1 }`;
  const SCRIPT = join(projectFolder, "runbooks/Invoke-Respool.ps1");
  return run("pwsh", ["-NoProfile", "-NonInteractive", "-Command", script], {
    ...env,
    SCRIPT,
    GIVEN: JSON.stringify(parameters),
  });
}

/** Both runbooks behind one face. `env` holds RESPOOL_URL and the other settings. */
export const runbooks = {
  shell: {
    rewindFailed: (env, error, dryRun = false) =>
      shell(env, "rewind-failed", error, "it's back", ...(dryRun ? ["--dry-run"] : [])),
    rewind: (env, filter, options) => shell(env, "rewind", filter, "it's back", options),
    triage: (env) => shell(env, "triage"),
    steps: (env, id) => shell(env, "steps", id),
    verify: (env) => shell(env, "verify"),
    export: (env, id, file) => shell(env, "export", id, file),
    import: (env, file) => shell(env, "import", file),
    retention: (env) => shell(env, "retention", "--dry-run"),
    replay: (env, id) => shell(env, "replay", id),
    scan: (env, table, driver, parameters?) =>
      shell(env, "scan", table, driver, ...(parameters ? [parameters] : [])),
  },
  powershell: {
    rewindFailed: (env, ErrorText, DryRun = false) =>
      powerShell(env, { Action: "RewindFailed", ErrorText, Reason: "it's back", DryRun }),
    rewind: (env, Filter, Options) =>
      powerShell(env, { Action: "Rewind", Filter, Reason: "it's back", Options }),
    triage: (env) => powerShell(env, { Action: "Triage" }),
    steps: (env, InstanceId) => powerShell(env, { Action: "Steps", InstanceId }),
    verify: (env) => powerShell(env, { Action: "Verify" }),
    export: (env, InstanceId, Path) => powerShell(env, { Action: "Export", InstanceId, Path }),
    import: (env, Path) => powerShell(env, { Action: "Import", Path }),
    retention: (env) => powerShell(env, { Action: "Retention", DryRun: true }),
    replay: (env, InstanceId) => powerShell(env, { Action: "Replay", InstanceId }),
    scan: (env, Table, Driver, Parameters?) => powerShell(env, { Action: "Scan", Table, Driver, Parameters }),
  },
};
