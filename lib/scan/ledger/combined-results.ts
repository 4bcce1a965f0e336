import { LRUCache } from "lru-cache";
import type { Page } from "../../api/replies/common.js";
import type { SystemDriver } from "../drivers/driver.js";
import type { Ledger } from "./ledger.js";
import { totalOf, type LedgerView } from "./model.js";
import { readResults } from "./results.js";
import { badToken } from "./rows.js";

async function* eachResult(ledger: Ledger): AsyncGenerator {
  let token: string | undefined;
  do {
    const page = await readResults(ledger, 1000, token);
    yield* page.results;
    token = page.continuationToken;
  } while (token !== undefined);
}

/** The results of scans whose driver combines them. The last few are kept, so that paging reads them once. */
export class CombinedResults {
  private readonly kept = new LRUCache<string, readonly unknown[]>({ max: 2 });

  async page(
    ledger: Ledger,
    view: LedgerView,
    combine: NonNullable<SystemDriver["combine"]>,
    top: number,
    token = "0",
  ): Promise<Page<"results", unknown>> {
    if (!/^\d{1,9}$/.test(token)) throw badToken();
    const key = `${ledger.id} ${view.head.createdAt} ${view.head.state} ${totalOf(view).results}`;
    const all = this.kept.get(key) ?? (await combine(eachResult(ledger)));
    this.kept.set(key, all);
    const end = Number(token) + top;
    return {
      results: all.slice(Number(token), end),
      continuationToken: end < all.length ? String(end) : undefined,
    };
  }
}
