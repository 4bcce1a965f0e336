import { z } from "zod";
import { messageOf } from "../basics/errors.js";
import type { Binding, Registration } from "./core.js";
import { cannotStart } from "./log.js";
import { bySpecificity, overlap, parseRoute, type Route } from "./routes.js";
import { parseSchedule, type Schedule } from "./schedule.js";
import { expandSettings, hasConnection, isDisabled, type Settings } from "./settings.js";
import type { Target } from "./worker.js";

export interface HttpTrigger {
  readonly target: Target;
  readonly template: string;
  /** With the prefix. */
  readonly route: Route;
  readonly methods: readonly string[];
  readonly anonymous: boolean;
}

export interface QueueAddress {
  readonly queueName: string;
  readonly connection: string;
}

export interface QueueTrigger extends QueueAddress {
  readonly target: Target;
}

export interface TimerTrigger {
  readonly target: Target;
  readonly schedule: Schedule;
  readonly runOnStartup: boolean;
}

export interface Triggers {
  /** The most particular route first. */
  readonly http: HttpTrigger[];
  readonly queues: QueueTrigger[];
  readonly timers: TimerTrigger[];
  readonly warnings: string[];
}

export const hostConnection = "AzureWebJobsStorage";

const servedTypes = ["httptrigger", "queuetrigger", "timertrigger", "http", "queue"];
const durableTypes = /^((orchestration|activity|entity)Trigger|(durable|orchestration)Client)$/i;
const everyMethod = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/** Refuses what the real host refuses, and what this one cannot serve. */
export function readTriggers(
  registrations: readonly Registration[],
  routePrefix: string,
  settings: Settings,
): Triggers {
  if (registrations.length === 0) throw cannotStart("The app registered no function.", "Check its entry.");
  const triggers: Triggers = { http: [], queues: [], timers: [], warnings: [] };
  const names = new Set<string>();
  for (const registration of registrations) {
    const { name } = registration.metadata;
    try {
      checkName(name, names);
      if (!isDisabled(name, settings)) addTrigger(triggers, registration, routePrefix, settings);
    } catch (error) {
      throw cannotStart(`Function "${name}" cannot run: ${reasonOf(error)}.`, "");
    }
  }
  triggers.http.sort((a, b) => bySpecificity(a.route, b.route));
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

function addTrigger(into: Triggers, registration: Registration, prefix: string, settings: Settings): void {
  const bindings = Object.entries(registration.metadata.bindings);
  for (const [, binding] of bindings) checkType(binding.type);
  if (registration.metadata.retryOptions) throw new Error("the local host does not serve retry policies");
  const [triggerKey, binding] = bindings.find(([, { type }]) => /trigger$/i.test(type)) ?? [];
  if (triggerKey === undefined || !binding) throw new Error("it has no trigger");
  const outputs = bindings
    .filter(([, { type }]) => type.toLowerCase() === "queue")
    .map(([key, output]) => [key, queueAddress(output, settings)] as const);
  const target = { ...registration, triggerKey, outputs: new Map(outputs) };
  const type = binding.type.toLowerCase();
  if (type === "queuetrigger") into.queues.push({ target, ...queueAddress(binding, settings) });
  else if (type === "timertrigger") into.timers.push(timerTrigger(target, binding, settings));
  else addRoute(into, httpTrigger(target, binding, prefix));
}

function checkType(type: string): void {
  if (durableTypes.test(type)) {
    throw new Error(
      `only the official Durable extension serves its ${type} binding. Import "respool" in place of "durable-functions"`,
    );
  }
  if (!servedTypes.includes(type.toLowerCase())) {
    throw new Error(
      `the local host serves HTTP, queue and timer triggers and queue outputs, and no ${type} binding`,
    );
  }
}

const httpOptions = z.object({
  route: z.string().nullish(),
  methods: z.array(z.string().toUpperCase()).default(everyMethod),
  authLevel: z
    .string()
    .toLowerCase()
    .pipe(z.enum(["anonymous", "function", "admin", "system"]))
    .default("function"),
});

function httpTrigger(target: Target, binding: Binding, prefix: string): HttpTrigger {
  const { route, methods, authLevel } = httpOptions.parse(binding);
  const template = route || target.metadata.name;
  if (/^\/*(admin|runtime)/i.test(template)) {
    throw new Error(
      `Azure reserves every route that starts with "admin" or "runtime", as "${template}" does`,
    );
  }
  return {
    target,
    template: template.replace(/^\/|\/$/g, ""),
    route: parseRoute(prefix ? `${prefix}/${template}` : template.replace(/^\//, "")),
    methods,
    anonymous: authLevel === "anonymous",
  };
}

function addRoute(into: Triggers, added: HttpTrigger): void {
  for (const other of into.http.filter(({ methods }) => methods.some((m) => added.methods.includes(m)))) {
    const otherName = other.target.metadata.name;
    if (other.template.toLowerCase() === added.template.toLowerCase()) {
      throw new Error(`function "${otherName}" already has the route "${other.template}" for that method`);
    }
    if (overlap(other.route, added.route)) {
      into.warnings.push(
        `The routes "${other.template}" and "${added.template}" overlap. Here the more particular one wins; Azure takes the first that matches.`,
      );
    }
  }
  into.http.push(added);
}

const queueOptions = z.object({ queueName: z.string(), connection: z.string().nullish() });

function queueAddress(binding: Binding, settings: Settings): QueueAddress {
  const options = queueOptions.parse(binding);
  const queueName = expandSettings(options.queueName, settings).toLowerCase();
  if (!/^(?=.{3,63}$)[a-z\d]+(-[a-z\d]+)*$/.test(queueName)) {
    throw new Error(`"${queueName}" is no queue name: 3 to 63 letters and digits, with single inner hyphens`);
  }
  const named = expandSettings(options.connection ?? "", settings) || "Storage";
  const connection = [`AzureWebJobs${named}`, named].find((name) => hasConnection(name, settings));
  if (connection === undefined) throw new Error(`its connection setting ${named} is not set`);
  return { queueName, connection };
}

const timerOptions = z.object({ schedule: z.string(), runOnStartup: z.boolean().default(false) });

function timerTrigger(target: Target, binding: Binding, settings: Settings): TimerTrigger {
  const { schedule, runOnStartup } = timerOptions.parse(binding);
  return { target, schedule: parseSchedule(expandSettings(schedule, settings)), runOnStartup };
}
