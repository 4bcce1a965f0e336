import type { ParkedMessage, ResendOutcome } from "../../api/replies/poison.js";
import { mostListItems } from "../../util/input.js";
import type { CommandSpec } from "../command.js";
import type { CommandContext } from "../context.js";
import { badUsage, exitCodes } from "../errors.js";
import { changeOptions, limitOption } from "../input/shared-options.js";
import { readUpTo } from "../lists.js";
import type { Terminal } from "../output/terminal.js";
import { abbreviate, formatCount, formatTime } from "../output/text.js";

const queueOption = { "--queue <name>": "only those of this queue" };

/** Only Respool's own hub parks messages, so --hub and RESPOOL_TASK_HUB are ignored. */
function parked(context: CommandContext, limit: number): Promise<ParkedMessage[]> {
  const query = { queue: context.flags.text("--queue") };
  return readUpTo(context, context.client.forHub(undefined).pages("poison", "messages", query), limit);
}

function show(terminal: Terminal, messages: readonly ParkedMessage[]): void {
  if (messages.length === 0) terminal.line("No message is parked.");
  terminal.table(
    ["MESSAGE", "PARKED", "QUEUE", "INSTANCE", "REASON"],
    messages.map((each) => [
      each.id,
      formatTime(each.parkedTime),
      each.queue,
      each.instanceId,
      abbreviate(each.reason, 160),
    ]),
  );
}

export const poisonCommands: CommandSpec[] = [
  {
    usage: "poison",
    summary: "list the messages that could not be handled",
    options: { ...queueOption, ...limitOption },
    async run(context) {
      const messages = await parked(context, context.flags.limit);
      context.terminal.result(messages, show);
      return messages.length > 0 ? exitCodes.problemsFound : exitCodes.success;
    },
  },
  {
    usage: "resend [messages...]",
    summary: "send these parked messages again, or all",
    options: { ...queueOption, ...changeOptions },
    async run(context, ...named) {
      const { client, terminal } = context;
      const all = await parked(context, Infinity);
      const unknown = named.find((id) => !all.some((message) => message.id === id));
      if (unknown !== undefined) throw badUsage(`No message ${unknown} is parked.`, 'See "respool poison".');
      const messages = all.filter(({ id }) => named.length === 0 || named.includes(id));
      show(terminal, messages);
      if (
        messages.length > 0 &&
        !(await context.confirm(`Send ${formatCount(messages.length, "message")} again?`, messages))
      )
        return;

      // Only those that were shown, and each once: one that fails again is parked under the same id.
      const remaining = new Set(messages.map(({ id }) => id));
      const resent: string[] = [];
      while (remaining.size > 0) {
        const ids = [...remaining].slice(0, mostListItems);
        const reply = await client.forHub(undefined).post<ResendOutcome>("poison/resend", { ids });
        resent.push(...reply.resent);
        for (const id of reply.more && reply.resent.length > 0 ? reply.resent : ids) remaining.delete(id);
      }
      terminal.result({ resent }, `Sent ${formatCount(resent.length, "message")} again.`);
    },
  },
];
