import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** Gives standard output. The variables of the npm script that runs the tests would point npm at this project. */
export async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  const own = /^(npm_(config_local_prefix|package_|lifecycle_)|INIT_CWD$|NODE_ENV$)/;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !own.test(name)));
  try {
    return (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 1 << 26 })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error });
  }
}
