import { z } from "zod";
import { messageOf } from "../../util/errors.js";
import { conflict, httpFunctionOf, inHostOrder, type HttpFunction } from "../../routing/http-functions.js";
import { parseRoute, type Route } from "../../routing/route-templates.js";
import type { Environment } from "../../settings/connection.js";
import type { Binding, Registration } from "../invocation/functions-core.js";
import { cannotStart } from "../log.js";
import { connectionSetting, expandSettings, isDisabled } from "../config/app-settings.js";
import type { AppFunction } from "../invocation/invoker.js";
import { parseSchedule, type Schedule } from "../../settings/ncrontab.js";

export interface HttpTrigger extends HttpFunction {
  /** None if the function is disabled. As on Azure, it keeps its route, and answers 404. */
  readonly target: AppFunction | undefined;
  /** The route with its prefix. */
  readonly pattern: Route;
  readonly anonymous: boolean;
}

export interface QueueTrigger {
  readonly queueName: string;
  readonly connection: string;
  readonly target: AppFunction;
}

export interface TimerTrigger {
  readonly target: AppFunction;
  readonly schedule: Schedule;
  readonly runOnStartup: boolean;
}

export interface Triggers {
  /** In the order in which their routes are tried. */
  readonly http: HttpTrigger[];
  readonly queues: QueueTrigger[];
  readonly timers: TimerTrigger[];
}

const servedTriggers = ["httptrigger", "queuetrigger", "timertrigger"];
const durableTypes = /^((orchestration|activity|entity)Trigger|(durable|orchestration)Client)$/i;

/** Refuses what the real host refuses, and what this one cannot serve. */
export function readTriggers(
  registrations: readonly Registration[],
  routePrefix: string,
  settings: Environment,
): Triggers {
  if (registrations.length === 0) throw cannotStart("The app registered no function.", "Check its entry.");
  const triggers: Triggers = { http: [], queues: [], timers: [] };
  const names = new Set<string>();
  for (const registration of registrations.toSorted((a, b) => inHostOrder(a.metadata, b.metadata))) {
    const { name } = registration.metadata;
    try {
      checkName(name, names);
      if (isDisabled(name, settings)) addRoute(triggers, registration, undefined, routePrefix);
      else addTrigger(triggers, registration, routePrefix, settings);
    } catch (error) {
      throw cannotStart(`Function "${name}" cannot run: ${reasonOf(error)}.`, "");
    }
  }
  return triggers;
}

function reasonOf(error: unknown): string {
  if (!(error instanceof z.ZodError)) return messageOf(error);
  return error.issues.map(({ path, message }) => `its option ${path.join(".")}: ${message}`).join("; ");
}

function checkName(name: string, taken: Set<string>): void {
  if (!/^[a-z][\w-]{0,127}$/i.test(name) || name.toLowerCase() === "host") {
    throw new Error('a name is a letter and up to 127 more letters, digits, "_" or "-", and not "host"');
  }
  if (taken.has(name.toLowerCase())) throw new Error("that name is registered twice");
  taken.add(name.toLowerCase());
}

function addTrigger(into: Triggers, registration: Registration, prefix: string, settings: Environment): void {
  const bindings = Object.entries(registration.metadata.bindings);
  for (const [, binding] of bindings) checkType(binding.type);
  if (registration.metadata.retryOptions) throw new Error("the local host does not serve retry policies");
  const [triggerKey, binding] = bindings.find(([, { type }]) => /trigger$/i.test(type)) ?? [];
  if (triggerKey === undefined || !binding) throw new Error("it has no trigger");
  const target = { ...registration, triggerKey };
  const type = binding.type.toLowerCase();
  if (type === "queuetrigger") into.queues.push({ target, ...queueAddress(binding, settings) });
  else if (type === "timertrigger") into.timers.push(timerTrigger(target, binding, settings));
  else addRoute(into, registration, target, prefix);
}

function checkType(type: string): void {
  if (durableTypes.test(type)) {
    throw new Error(
      `only the official Durable extension serves its ${type} binding. Import "respool" in place of "durable-functions"`,
    );
  }
  if (/trigger$/i.test(type) && !servedTriggers.includes(type.toLowerCase())) {
    throw new Error(`the local host serves HTTP, queue and timer triggers, and no ${type} binding`);
  }
}

const httpOptions = z.object({
  route: z.string().nullish(),
  methods: z.array(z.string()).nullish(),
  authLevel: z
    .string()
    .toLowerCase()
    .pipe(z.enum(["anonymous", "function", "admin", "system"]))
    .default("function"),
});

function addRoute(
  into: Triggers,
  { metadata }: Registration,
  target: AppFunction | undefined,
  prefix: string,
): void {
  const added = httpFunctionOf(metadata);
  if (!added) return;
  const binding = Object.values(metadata.bindings).find(({ type }) => /trigger$/i.test(type));
  const { authLevel } = httpOptions.parse(binding);
  const { route } = added;
  if (/^\/*(admin|runtime)/i.test(route)) {
    throw new Error(`Azure reserves every route that starts with "admin" or "runtime", as "${route}" does`);
  }
  const other = into.http.find((earlier) => conflict(earlier, added));
  if (other)
    throw new Error(`function "${other.name}" already has the route "${other.route}" for that method`);
  const pattern = parseRoute(prefix ? `${prefix}/${route}` : route.replace(/^~?\//, ""));
  into.http.push({ ...added, target, pattern, anonymous: authLevel === "anonymous" });
}

const queueOptions = z.object({ queueName: z.string(), connection: z.string().nullish() });

function queueAddress(binding: Binding, settings: Environment): Omit<QueueTrigger, "target"> {
  const options = queueOptions.parse(binding);
  const queueName = expandSettings(options.queueName, settings).toLowerCase();
  if (!/^(?=.{3,63}$)[a-z\d]+(-[a-z\d]+)*$/.test(queueName)) {
    throw new Error(`"${queueName}" is no queue name: 3 to 63 letters and digits, with single inner hyphens`);
  }
  const connection = connectionSetting(expandSettings(options.connection ?? "", settings), settings);
  return { queueName, connection };
}

const timerOptions = z.object({ schedule: z.string(), runOnStartup: z.boolean().default(false) });

function timerTrigger(target: AppFunction, binding: Binding, settings: Environment): TimerTrigger {
  const { schedule, runOnStartup } = timerOptions.parse(binding);
  return { target, schedule: parseSchedule(expandSettings(schedule, settings)), runOnStartup };
}
