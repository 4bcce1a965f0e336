import type { ParkedMessage, ResendOutcome } from "../../api/replies/poison.js";
import { mostListItems } from "../../util/input.js";
import type { CommandSpec } from "../command.js";
import { badUsage, exitCodes } from "../errors.js";
import { firstOf } from "../follow.js";
import type { Session } from "../context.js";
import { changeOptions, limitOption } from "../input/shared-options.js";
import type { Terminal } from "../output/terminal.js";
import { brief, counted, moment } from "../output/text.js";

const queueOption = { "--queue <name>": "only those of this queue" };

/** Only Respool's own queues park anything, whichever hub the shell has chosen. */
function parked(session: Session, limit: number): Promise<ParkedMessage[]> {
  const query = { queue: session.flags.text("--queue") };
  return firstOf(
    session,
    session.client.forHub(undefined).pages<ParkedMessage>("poison", "messages", query),
    limit,
  );
}

function show(terminal: Terminal, messages: readonly ParkedMessage[]): void {
  if (messages.length === 0) terminal.line("No message is parked.");
  terminal.table(
    ["MESSAGE", "PARKED", "QUEUE", "INSTANCE", "REASON"],
    messages.map((each) => [
      each.id,
      moment(each.parkedTime),
      each.queue,
      each.instanceId,
      brief(each.reason, 160),
    ]),
  );
}

export const poisonCommands: CommandSpec[] = [
  {
    usage: "poison",
    summary: "list the messages that could not be handled",
    options: { ...queueOption, ...limitOption },
    async run(session) {
      const messages = await parked(session, session.flags.limit);
      session.terminal.result(messages, () => show(session.terminal, messages));
      return messages.length > 0 ? exitCodes.findings : exitCodes.success;
    },
  },
  {
    usage: "resend [messages...]",
    summary: "send these parked messages again, or all",
    options: { ...queueOption, ...changeOptions },
    async run(session, ...named) {
      const { client, terminal } = session;
      const all = await parked(session, Infinity);
      const unknown = named.find((id) => !all.some((message) => message.id === id));
      if (unknown !== undefined) throw badUsage(`No message ${unknown} is parked.`, 'See "respool poison".');
      const messages = all.filter(({ id }) => named.length === 0 || named.includes(id));
      show(terminal, messages);
      if (
        messages.length > 0 &&
        !(await session.agrees(`Send ${counted(messages.length, "message")} again?`, messages))
      )
        return;

      // Only those that were shown, and each once: one that fails again is parked under the same id.
      const owed = new Set(messages.map(({ id }) => id));
      const resent: string[] = [];
      while (owed.size > 0) {
        const ids = [...owed].slice(0, mostListItems);
        const reply = await client.forHub(undefined).post<ResendOutcome>("poison/resend", { ids });
        resent.push(...reply.resent);
        for (const id of reply.more && reply.resent.length > 0 ? reply.resent : ids) owed.delete(id);
      }
      terminal.result({ resent }, () => terminal.line(`Sent ${counted(resent.length, "message")} again.`));
      return exitCodes.success;
    },
  },
];
