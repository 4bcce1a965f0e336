import { z } from "zod";
import { RespoolError } from "../../util/errors.js";
import { checkFormat } from "../../util/format-version.js";
import { stringifyExact } from "../../util/json.js";
import { guidOf, releaseIn, requestIn } from "../../history/entities/messages.js";
import { isEntityId, isSignal } from "../../history/events.js";
import type {
  EventRaised,
  EventType,
  HistoryEvent,
  InstanceAddress,
  TaskScheduled,
} from "../../history/events.js";
import { layouts, type Column, type Fields } from "../tables/columns.js";
import { hubFormat } from "../names.js";

/** What our engine adds to the official envelope. */
const notesSchema = z.object({
  /** On a start: the execution id in the Instances row that its sender saw, or "" for none. */
  replaces: z.string().optional(),
  /** On a child's start: terminate it for this reason, whether or not it has started. */
  terminate: z.string().optional(),
  /** On a wake-up: what its sender put in the instance's inbox. */
  inbox: z.enum(["signal", "terminate"]).optional(),
  /** On an activity: how often it was delivered and never heard of again. */
  lostRuns: z.int().optional(),
  /** On an activity: it has run, and this blob holds its result until its output bindings are written. */
  pendingResult: z.string().optional(),
  /** How often storage trouble has put this message off. */
  deferrals: z.int().optional(),
});
export type Notes = z.infer<typeof notesSchema>;

/** A call of an activity, with the id of its message. */
export interface Call {
  readonly id: string;
  readonly event: TaskScheduled;
}

/** A message on a control queue or the activity queue. */
export interface Message {
  /** New for each send, but kept when a message is deferred, so that it stays the source message of its episodes. */
  readonly id: string;
  readonly instanceId: string;
  /** Left out for "whichever is current". */
  readonly executionId?: string;
  readonly event: HistoryEvent;
  /** The entity that sent it, if one did. */
  readonly sender?: string;
  readonly notes?: Notes;
  /** Further calls of the same execution, which share this one's queue message. */
  readonly others?: readonly Call[];
}

/** An entity's response is an event in form, but like any result it is for one execution and needs no order. */
export function isResponse(message: Message): message is Message & { readonly event: EventRaised } {
  return (
    message.event.type === "EventRaised" && message.sender !== undefined && !isEntityId(message.instanceId)
  );
}

export class UnreadableMessageError extends RespoolError {
  constructor(fault: string) {
    super("invalid", "unreadable-message", `This is no task hub message: ${fault}.`, "Find what sent it.");
  }
}

const core = "DurableTask.Core";

// Json.NET wants `$type` first, and picks the event's class by it alone.
function eventJson(event: HistoryEvent): Fields {
  const { number, columns } = layouts[event.type];
  const json: Fields = {
    $type: `${core}.History.${event.type === "GenericEvent" ? "Generic" : event.type}Event`,
    EventType: number,
    EventId: -1,
    IsPlayed: false,
    Timestamp: event.timestamp,
  };
  for (const column of columns) json[column.name] = (event as unknown as Fields)[column.field];
  return json;
}

function envelope(message: Message, body: Fields, sequence: number): string {
  const { event, instanceId, executionId = "" } = message;
  const sender = event.type === "ExecutionStarted" ? event.parent?.OrchestrationInstance : undefined;
  const own =
    event.type === "TaskScheduled" ? { InstanceId: instanceId, ExecutionId: executionId } : undefined;
  return stringifyExact({
    $type: "DurableTask.AzureStorage.MessageData",
    ActivityId: guidOf(message.id),
    ...body,
    SequenceNumber: sequence,
    Sender: sender ?? own ?? { InstanceId: message.sender ?? "", ExecutionId: "" },
    Respool: { format: hubFormat, ...message.notes },
  });
}

/** The official runtime orders the messages of one second by `sequence`. */
export function messageText(message: Message, sequence = 0): string {
  return envelope(
    message,
    {
      TaskMessage: {
        $type: `${core}.TaskMessage`,
        Event: eventJson(message.event),
        SequenceNumber: 0,
        OrchestrationInstance: { InstanceId: message.instanceId, ExecutionId: message.executionId ?? null },
      },
      RespoolCalls: message.others?.map(({ id, event }) => ({
        ActivityId: guidOf(id),
        Event: eventJson(event),
      })),
    },
    sequence,
  );
}

/** What goes on the queue in place of a message that is too large for it. */
export function pointerText(message: Message, blob: string, sequence: number): string {
  return envelope(message, { TaskMessage: null, CompressedBlobName: blob }, sequence);
}

const pointerSchema = z.object({ CompressedBlobName: z.string().min(1) });

export function blobPointedAt(json: unknown): string | undefined {
  return pointerSchema.safeParse(json).data?.CompressedBlobName;
}

const timeSchema = z.string().refine((text) => !Number.isNaN(Date.parse(text)));
const addressSchema = z.object({
  InstanceId: z.string(),
  ExecutionId: z.string(),
}) satisfies z.ZodType<InstanceAddress>;
const idSchema = z.guid().transform((guid) => guid.replaceAll("-", "").toLowerCase());
const eventSchema = z.looseObject({ EventType: z.int(), Timestamp: timeSchema });
const callSchema = z.object({ ActivityId: idSchema, Event: eventSchema });
const messageSchema = z.object({
  ActivityId: idSchema,
  RespoolCalls: z.array(callSchema).optional(),
  TaskMessage: z.object({
    Event: eventSchema,
    OrchestrationInstance: z.object({ InstanceId: z.string().min(1), ExecutionId: z.string().nullish() }),
  }),
  Sender: z.object({ InstanceId: z.string().nullish() }).nullish(),
  Respool: notesSchema.extend({ format: z.int() }).optional(),
});

const kindSchemas: Readonly<Record<Column["kind"], z.ZodType>> = {
  text: z.string(),
  int: z.int32(),
  flag: z.boolean(),
  time: timeSchema,
  json: z.looseObject({}),
};
const fieldSchemas: Readonly<Record<string, z.ZodType>> = {
  instance: addressSchema,
  parent: z.object({
    Name: z.string().nullish(),
    Version: z.string().nullish(),
    OrchestrationInstance: addressSchema,
    TaskScheduleId: z.int(),
  }),
};
const typesByNumber = new Map(
  Object.entries(layouts).map(([type, { number }]) => [number, type as EventType]),
);

function withoutTypeNames(value: unknown): unknown {
  if (typeof value !== "object") return value;
  return JSON.parse(JSON.stringify(value, (key, inner: unknown) => (key === "$type" ? undefined : inner)));
}

function parseEvent(json: z.infer<typeof eventSchema>): HistoryEvent {
  const type = typesByNumber.get(json.EventType);
  if (!type) throw new UnreadableMessageError(`its EventType is ${json.EventType}`);
  const event: Fields = { type, timestamp: json.Timestamp };
  for (const column of layouts[type].columns) {
    const value = json[column.name] ?? undefined;
    if (value === undefined && !column.required) continue;
    const parsed = (fieldSchemas[column.field] ?? kindSchemas[column.kind]).safeParse(value);
    if (!parsed.success) throw new UnreadableMessageError(`its ${type} has no valid ${column.name}`);
    event[column.field] = withoutTypeNames(parsed.data);
  }
  return event as unknown as HistoryEvent;
}

function parseCall({ ActivityId: id, Event }: z.infer<typeof callSchema>): Call {
  const event = parseEvent(Event);
  if (event.type !== "TaskScheduled")
    throw new UnreadableMessageError("it is shared with what is no activity");
  return { id, event };
}

function checkForEntity(event: HistoryEvent): void {
  if (event.type !== "EventRaised" || !/^(op|release$)/.test(event.name)) return;
  if (!requestIn(event) && !releaseIn(event))
    throw new UnreadableMessageError("it is no request of an entity");
}

/** Reads a message of ours or of the official runtime. Throws `UnreadableMessageError`. */
export function parseMessage(json: unknown): Message {
  const parsed = messageSchema.safeParse(json);
  if (!parsed.success) {
    const path = parsed.error.issues[0]?.path.join(".") ?? "";
    throw new UnreadableMessageError(path === "" ? "it is not a JSON object" : `it has no valid ${path}`);
  }
  const { ActivityId: id, TaskMessage, Sender, Respool, RespoolCalls } = parsed.data;
  const { format, ...notes } = Respool ?? { format: undefined };
  checkFormat("This message", format, hubFormat);
  const event = parseEvent(TaskMessage.Event);
  const { InstanceId: instanceId, ExecutionId } = TaskMessage.OrchestrationInstance;
  if (isEntityId(instanceId)) checkForEntity(event);
  const sender = Sender?.InstanceId ?? "";
  const message = {
    id,
    instanceId,
    executionId: ExecutionId ?? undefined,
    event,
    ...(isEntityId(sender) && { sender }),
    ...(RespoolCalls && { others: RespoolCalls.map(parseCall) }),
    notes,
  };
  return isSignal(event) && !isResponse(message)
    ? { ...message, event: { signalId: id, ...event } }
    : message;
}
