import { spawn, type ChildProcess } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { HttpApp } from "./http-app.js";
import { shortLived } from "./node-flags.js";
import { waitFor } from "./wait.js";

export const projectFolder = fileURLToPath(new URL("../..", import.meta.url));

export const pollingSetting = "AzureFunctionsJobHost__extensions__queues__maxPollingInterval";
/**
 * For hosts that should compete for messages. Otherwise the sender's ping nearly always wins.
 * It is not the default, since it costs an idle host and its Azurite a fifth of a core.
 */
export const quickPolling = { [pollingSetting]: "00:00:00.100" };

export interface HostOptions {
  /** Azurite, a proxy or a connection string. Without it the host starts its embedded Azurite. */
  storage?: string | { connectionString: string };
  /** The `--app` file, absolute or from the project's folder. */
  app?: string;
  env?: Record<string, string | undefined>;
  /** `request` sends it unasked. */
  key?: string;
  leaseSeconds?: number;
  /** The working folder. The default is an empty one that is removed when the host has ended. */
  cwd?: string;
  /** More flags; a later one wins. */
  args?: string[];
  /** For Node itself. The default suits a host that does little work. */
  nodeFlags?: readonly string[];
  /** What to run in place of this project's compiled `respool start`. */
  command?: string[];
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/** Starts the compiled CLI (run `npm run build` first) on a free port, and waits until it is ready. */
export async function startHost(options: HostOptions = {}): Promise<TestHost> {
  const host = new TestHost(options);
  await host.ready();
  return host;
}

/** Runs a host that should refuse to start, and gives how it ended. */
export async function failToStartHost(options: HostOptions): Promise<Exit & { output: string }> {
  const host = new TestHost(options);
  await host.ready().then(
    async () => {
      await host.stop();
      throw new Error(`The host started:\n${host.output}`);
    },
    () => host.kill(),
  );
  return { ...(await host.exited), output: host.output };
}

/** Loaded into the host: its input closes however the test process ends, so no host is left behind. */
const endWithTests = `process.stdin.on("close", () => process.kill(process.pid, "SIGKILL")).resume().unref()`;

export class TestHost extends HttpApp {
  /** Such as `http://127.0.0.1:41234/api`. A restart changes it. */
  url = "";
  /** Both streams, over all restarts. */
  output = "";
  /** Settles when the current process has ended. */
  exited!: Promise<Exit>;
  alive = false;
  private child!: ChildProcess;
  private outputStart = 0;

  constructor(private options: HostOptions) {
    super();
    this.spawn();
  }

  /** Also the id of its process group. */
  get pid(): number {
    return this.child.pid!;
  }

  async ready(): Promise<void> {
    const address = () => /^Ready: (\S+)\r?\n/m.exec(this.output.slice(this.outputStart))?.[1];
    await waitFor(() => address() ?? !this.alive, { intervalMs: 20, timeoutMs: 100_000 }).catch(() =>
      this.kill(),
    );
    const url = address();
    if (url === undefined)
      throw new Error(`The host did not get ready:\n${this.output.slice(this.outputStart)}`);
    this.url = url;
  }

  protected get key(): string | undefined {
    return this.options.key;
  }

  /** An orderly stop, which gives running invocations a few seconds. */
  stop(signal: NodeJS.Signals = "SIGTERM"): Promise<Exit> {
    this.child.kill(signal);
    return this.exited;
  }

  /** A crash. The signal is sent before this returns. */
  kill(): Promise<Exit> {
    return this.stop("SIGKILL");
  }

  /** Stops the host if it still runs, and starts it again. `changes.env` adds to the settings it had. */
  async restart(changes: HostOptions = {}): Promise<void> {
    await this.stop();
    this.options = { ...this.options, ...changes, env: { ...this.options.env, ...changes.env } };
    this.spawn();
    await this.ready();
  }

  private spawn(): void {
    const { command, cwd, nodeFlags = shortLived } = this.options;
    const [program, ...args] = command ?? [
      process.execPath,
      ...nodeFlags,
      `--import=data:text/javascript,${encodeURIComponent(endWithTests)}`,
      join(projectFolder, "dist/lib/cli/main.js"),
      "start",
    ];
    const folder = cwd ?? mkdtempSync(join(tmpdir(), "respool-host-"));
    const child = spawn(program!, [...args, ...flagsOf(this.options)], {
      cwd: folder,
      env: settingsOf(this.options),
      detached: true,
    });
    this.child = child;
    this.outputStart = this.output.length;
    this.alive = true;
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => (this.output += text));
    }
    this.exited = new Promise((settle) => {
      child.once("close", (code, signal) => {
        this.alive = false;
        if (cwd === undefined) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
        settle({ code, signal });
      });
    });
  }
}

function flagsOf({ app, key, leaseSeconds, args = [] }: HostOptions): string[] {
  return [
    ...["--port", "0"],
    ...(app === undefined ? [] : ["--app", resolve(projectFolder, app)]),
    ...(key === undefined ? [] : ["--key", key]),
    ...(leaseSeconds === undefined ? [] : ["--lease-seconds", String(leaseSeconds)]),
    ...args,
  ];
}

/** The developer's own settings stay out: they could name a real account. */
function settingsOf({ storage, env }: HostOptions): NodeJS.ProcessEnv {
  const foreign = /^(Azure|RESPOOL_|APPLICATIONINSIGHTS_|APPINSIGHTS_)/i;
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !foreign.test(name))),
    AzureWebJobsStorage: typeof storage === "string" ? storage : storage?.connectionString,
    [pollingSetting]: "00:00:00.500",
    ...env,
  };
}
