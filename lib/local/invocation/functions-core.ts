import Module from "node:module";

// `@azure/functions` calls `@azure/functions-core`, which Azure's Node.js process supplies. This stands in for it.

export interface Binding {
  readonly type: string;
  readonly direction: string;
  readonly [option: string]: unknown;
}

export interface FunctionMetadata {
  readonly name: string;
  readonly bindings: Readonly<Record<string, Binding>>;
  readonly retryOptions?: unknown;
}

export type Callback = (...inputs: unknown[]) => unknown;

export interface Registration {
  readonly metadata: FunctionMetadata;
  readonly callback: Callback;
}

export interface HttpCookie {
  readonly name: string;
  readonly value: string;
  readonly domain?: { value: string };
  readonly path?: { value: string };
  readonly expires?: { value: { seconds: number } };
  readonly maxAge?: { value: number };
  readonly secure?: { value: boolean };
  readonly httpOnly?: { value: boolean };
  readonly sameSite: "none" | "lax" | "strict" | "explicitNone";
}

export interface HttpOutput {
  readonly statusCode: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly cookies: readonly HttpCookie[];
  readonly body?: { bytes?: Uint8Array };
}

/** One of these is set. */
export interface OutputData {
  readonly http?: HttpOutput;
  readonly json?: string;
  readonly string?: string;
  readonly bytes?: Uint8Array;
  readonly int?: number;
  readonly double?: number;
}

/** What a trigger gives its function. One of these is set. */
export interface TriggerValue {
  readonly string?: string;
  readonly json?: string;
  readonly http?: {
    readonly method: string;
    readonly url: string;
    readonly headers: Readonly<Record<string, string>>;
    readonly params: Readonly<Record<string, string>>;
    readonly query: Readonly<Record<string, string>>;
    readonly body?: { readonly bytes: Uint8Array };
  };
}

export interface InvocationResponse {
  readonly returnValue?: OutputData | null;
  readonly outputData: readonly { name: string; data: OutputData }[];
}

export interface ProgrammingModel {
  getCapabilities(capabilities: Record<string, string>): Promise<Record<string, string>>;
  getInvocationModel(context: object): {
    getArguments(): Promise<{ context: unknown; inputs: unknown[] }>;
    invokeFunction(context: unknown, inputs: unknown[], callback: Callback): Promise<unknown>;
    getResponse(context: unknown, result: unknown): Promise<InvocationResponse>;
  };
}

export type HookName = "appStart" | "appTerminate" | "preInvocation" | "postInvocation" | "log";
export type Hook = (context: object) => unknown;

/** What the app's files have registered. */
export interface Core {
  /** By name, in a plain object, as on Azure. */
  readonly functions: Record<string, Registration>;
  readonly hooks: Readonly<Record<HookName, Set<Hook>>>;
  model?: ProgrammingModel;
  /** Set once start-up is over. */
  closed: boolean;
}

/** Must run before the library loads: it looks for the module once, and remembers a failure. */
export function installCore(log: (level: string, message: string) => void): Core {
  const core: Core = {
    functions: {},
    hooks: {
      appStart: new Set(),
      appTerminate: new Set(),
      preInvocation: new Set(),
      postInvocation: new Set(),
      log: new Set(),
    },
    closed: false,
  };
  const api = {
    setProgrammingModel: (model: ProgrammingModel) => (core.model = model),
    getProgrammingModel: () => core.model,
    registerHook: (name: HookName, hook: Hook) => add(core.hooks[name], hook),
    registerFunction(metadata: FunctionMetadata, callback: Callback) {
      const { name } = metadata;
      if (core.closed) throw new Error(`Function "${name}" was registered after start-up.`);
      if (name in core.functions) throw new Error(`Function "${name}" is registered twice.`);
      core.functions[name] = { metadata: { ...metadata }, callback };
      return { dispose: () => void Reflect.deleteProperty(core.functions, name) };
    },
    log: (level: string, _category: string, message: string) => log(level, message),
  };
  interceptRequire((id, proceed) => (id === "@azure/functions-core" ? api : proceed(id)));
  return core;
}

/** Azure supplies its module the same way. */
export function interceptRequire(intercept: (id: string, proceed: (id: string) => unknown) => unknown): void {
  Module.prototype.require = new Proxy(Reflect.get(Module.prototype, "require"), {
    apply: (original, module, [id]: [string]) => intercept(id, (wanted) => original.call(module, wanted)),
  });
}

function add<T>(set: Set<T>, item: T): { dispose(): void } {
  set.add(item);
  return { dispose: () => void set.delete(item) };
}
