// Messages on an activity's own queues. The host reads their top-level fields as binding data, so Respool's part
// is under a name that no expression can spell.
import { z } from "zod";
import { hubFormat } from "../../hub/names.js";
import { UnreadableMessageError } from "../../hub/queues/messages.js";
import { fieldsIn } from "../../util/binding-expressions.js";
import { checkFormat } from "../../util/format-version.js";
import { stringifyExact } from "../../util/json.js";
import type { BindingData } from "./binding-data.js";

const common = { activity: z.string(), signature: z.string() };
const envelopeSchema = z.discriminatedUnion("step", [
  // `message` is the call, as it would be on the activity queue.
  z.object({ step: z.literal("run"), ...common, message: z.unknown() }),
  z.object({ step: z.literal("write"), ...common, instanceId: z.string(), blob: z.string() }),
]);

export type Envelope = z.infer<typeof envelopeSchema>;
export type RunEnvelope = Extract<Envelope, { step: "run" }>;
export type WriteEnvelope = Extract<Envelope, { step: "write" }>;

export function bindingMessage(data: BindingData, envelope: Envelope): string {
  return stringifyExact({ ...data, $respool: { format: hubFormat, ...envelope } });
}

/**
 * A message that asks for nothing, for the queue that has this text. It keeps any binding data, without which the
 * host would fail to call an activity's own function. Its field keeps the name that messages in flight have.
 */
export function pingFor(text: string): string {
  const { $respool, ...data } = Object.fromEntries(fieldsIn(text));
  return JSON.stringify({ ...($respool === undefined ? {} : data), respoolBell: 1 });
}

export function isPing(body: unknown): boolean {
  return typeof body === "object" && body !== null && "respoolBell" in body && !("$respool" in body);
}

const messageSchema = z.object({ $respool: z.looseObject({ format: z.int() }) });

/** Throws `UnreadableMessageError`. */
export function envelopeOf(json: unknown): Envelope {
  const ours = messageSchema.safeParse(json).data?.$respool;
  checkFormat("This message", ours?.format, hubFormat);
  const envelope = envelopeSchema.safeParse(ours).data;
  if (!envelope) throw new UnreadableMessageError("it has no valid $respool");
  return envelope;
}
