import type { InvocationContext } from "@azure/functions";
import { randomUUID } from "node:crypto";
import type { Log, Runtime } from "../../util/runtime.js";
import { cannotStart } from "../log.js";
import { installCore } from "./functions-core.js";
import type {
  Core,
  HookName,
  InvocationResponse,
  OutputData,
  Registration,
  TriggerValue,
} from "./functions-core.js";

/** A registered function, with the key of its trigger among its bindings. */
export interface AppFunction extends Registration {
  readonly triggerKey: string;
}

export interface InvocationRequest {
  /** The trigger's value, and each input's. */
  readonly inputData: readonly { readonly name: string; readonly data?: TriggerValue | OutputData }[];
  readonly triggerMetadata: Readonly<Record<string, OutputData>>;
  readonly traceContext?: { readonly traceParent?: string; readonly traceState?: string };
  /** Sees the context before any hook does. */
  readonly prepare?: (context: InvocationContext) => void;
}

/** Gives nothing if the invocation failed; the failure is in the log. */
export type Invoke = (
  target: AppFunction,
  value: TriggerValue,
  triggerMetadata?: InvocationRequest["triggerMetadata"],
) => Promise<InvocationResponse | undefined>;

/** Trace and debug are left out, as by the real host's default level. */
const logMethods: Readonly<Partial<Record<string, keyof Log>>> = {
  information: "info",
  warning: "warn",
  error: "error",
  critical: "error",
};

/** Runs the app's hooks and its functions, as the Functions host does on Azure. */
export class Invoker {
  private readonly core: Core;
  private readonly appHookData = {};

  constructor(private readonly runtime: Runtime) {
    this.core = installCore((level, message) => this.write(level, message));
  }

  /** Runs the `appStart` hooks, and gives all that the app registered. */
  async start(): Promise<Registration[]> {
    await this.runAppHooks("appStart");
    this.core.closed = true;
    const capabilities = await this.core.model?.getCapabilities({});
    if (capabilities?.HttpUri !== undefined) {
      throw cannotStart("The local host does not serve HTTP streams.", "Turn enableHttpStream off.");
    }
    return Object.values(this.core.functions);
  }

  async terminate(): Promise<void> {
    await this.runAppHooks("appTerminate");
  }

  async run(target: AppFunction, { prepare, ...request }: InvocationRequest): Promise<InvocationResponse> {
    if (!this.core.model) throw new Error("The app set no programming model.");
    const shared = { hookData: {}, appHookData: this.appHookData, invocationContext: undefined as unknown };
    const coreContext = {
      invocationId: randomUUID(),
      metadata: target.metadata,
      request: { traceContext: {}, ...request },
      state: "preInvocationHooks",
      log: (level: string, category: string, message: string) => {
        const entry = { ...shared, level, category, message };
        for (const hook of this.core.hooks.log) hook(entry);
        this.write(entry.level, `[${target.metadata.name}] ${entry.message}`);
      },
    };
    const model = this.core.model.getInvocationModel(coreContext);
    const { context, inputs } = await model.getArguments();
    shared.invocationContext = context;
    prepare?.(context as InvocationContext);

    // Hooks may replace the inputs, the callback, the result and the error, so each is read back.
    const before = { ...shared, inputs, functionCallback: target.callback };
    await this.runHooks("preInvocation", before);
    const after = { ...shared, inputs: before.inputs, result: null as unknown, error: null as unknown };
    try {
      after.result = await model.invokeFunction(context, before.inputs, before.functionCallback);
    } catch (error) {
      after.error = error;
    }
    coreContext.state = "postInvocationHooks";
    await this.runHooks("postInvocation", after);
    if (after.error !== null && after.error !== undefined) throw after.error as Error;
    return model.getResponse(context, after.result);
  }

  private runAppHooks(name: HookName): Promise<void> {
    const hookData = this.appHookData;
    return this.runHooks(name, { hookData, appHookData: hookData, functionAppDirectory: process.cwd() });
  }

  private async runHooks(name: HookName, context: object): Promise<void> {
    for (const hook of this.core.hooks[name]) await hook(context);
  }

  private write(level: string, message: string): void {
    const method = logMethods[level];
    if (method) this.runtime.log[method](message);
  }
}
