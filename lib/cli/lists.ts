import { scanPath } from "../api/client.js";
import type { CommandContext } from "./context.js";

/** Reads no more pages than the limit needs, and says so if it left anything out. */
export async function readUpTo<T>(
  { terminal }: CommandContext,
  pages: AsyncIterable<readonly T[]>,
  limit: number,
): Promise<T[]> {
  const items: T[] = [];
  for await (const page of pages) {
    items.push(...page);
    if (items.length <= limit) continue;
    terminal.note(`There are more than these ${limit}. Raise --limit, or give --limit all.`);
    return items.slice(0, limit);
  }
  return items;
}

/** `T` is what the scan's driver emits. */
export async function resultsOf<T>(context: CommandContext, id: string, limit = Infinity): Promise<T[]> {
  return (await readUpTo(context, context.client.pages(`${scanPath(id)}/results`, "results"), limit)) as T[];
}
