import { createRequire } from "node:module";
import { httpFunctionOf, type HttpFunction, type RegisteredMetadata } from "../routing/http-functions.js";

/** What is used of `@azure/functions-core`, the module through which the library registers a function. */
export interface FunctionsCore {
  registerFunction: (metadata: RegisteredMetadata, callback: unknown) => { dispose(): void };
}

type FunctionTable = Readonly<Record<string, { readonly metadata: RegisteredMetadata } | undefined>>;

/** Only Azure's Node.js language worker supplies it. */
export function functionsCore(): FunctionsCore | undefined {
  try {
    return createRequire(import.meta.url)("@azure/functions-core") as FunctionsCore;
  } catch {
    return undefined;
  }
}

/**
 * The language worker has no call that lists its functions. It files each one by assigning to a plain object, after it has
 * checked the name and read the bindings (src/coreApi/registerFunction.ts). A setter that objects inherit for
 * just that moment is therefore handed the table, and keeps the probe out of it.
 */
function functionTable({ registerFunction }: FunctionsCore): FunctionTable | undefined {
  const name = "respool_probe";
  const found: FunctionTable[] = [];
  function set(this: FunctionTable): void {
    found.push(this);
  }
  const probe = {
    name,
    get bindings() {
      Object.defineProperty(Object.prototype, name, { configurable: true, set });
      return {};
    },
  };
  try {
    registerFunction(probe, () => undefined).dispose();
  } catch {
    // Azure updates the language worker under a running app, and one that refuses the probe must not stop it.
  } finally {
    Reflect.deleteProperty(Object.prototype, name);
  }
  return found[0];
}

/** Every HTTP function of this process, the app's and Respool's, as the language worker is told of them. */
export class Registrations {
  private readonly functions = new Map<string, HttpFunction>();
  private readonly handles = new Map<string, { dispose(): void }>();
  /** With the language worker's own call, since nothing else may read the probe's bindings first. */
  private readonly core: FunctionsCore | undefined;
  private listener: ((added: HttpFunction) => void) | undefined;

  /** It sees each registration from now on. One that `takeOver` accepts never reaches the language worker. */
  constructor(
    core: FunctionsCore | undefined,
    takeOver?: (metadata: RegisteredMetadata, callback: unknown) => boolean,
  ) {
    if (!core) return;
    const { registerFunction } = core;
    this.core = { registerFunction };
    core.registerFunction = (metadata, callback) => {
      if (takeOver?.(metadata, callback)) return { dispose: () => undefined };
      const handle = registerFunction(metadata, callback);
      this.handles.set(metadata.name, handle);
      this.add(metadata);
      return handle;
    };
  }

  /** Takes in what was registered before this was made. False if the language worker does not show that. */
  findEarlier(): boolean {
    const table = this.core ? functionTable(this.core) : {};
    for (const entry of Object.values(table ?? {})) if (entry) this.add(entry.metadata);
    return table !== undefined;
  }

  /** Calls the listener with each function, those still to come included. */
  forEach(listener: (added: HttpFunction) => void): void {
    this.listener = listener;
    for (const each of [...this.functions.values()]) listener(each);
  }

  /** The language worker allows this until the host asks for its functions, which also ends all registering. */
  withdraw(name: string): void {
    this.handles.get(name)?.dispose();
  }

  private add(metadata: RegisteredMetadata): void {
    const added = httpFunctionOf(metadata);
    if (!added) return;
    this.functions.set(added.name, added);
    this.listener?.(added);
  }
}
