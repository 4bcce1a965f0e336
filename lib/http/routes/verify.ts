import { pageSchema } from "../../api/replies/common.js";
import { verdictSchema, type Verdict } from "../../api/replies/verdicts.js";
import { openStatuses, unreadVerdict } from "../../api/verdicts.js";
import { verdictOf } from "../../engine/replay/verdict.js";
import { listInstances } from "../../instances/list/list.js";
import { instancesAtOnce } from "../../repair/planning/family.js";
import { readSnapshot } from "../../repair/transfer/export-family.js";
import { forAll } from "../../util/concurrency.js";
import { RespoolError } from "../../util/errors.js";
import { checkedFilter, filterQuery } from "../request/filter.js";
import { pagingQuery } from "../request/shared-fields.js";
import { ok, route } from "../route.js";

/** Code never travels by HTTP, so this checks the app's own: deploy it to a second app that attaches the hub. */
export const verifyRoute = route({
  name: "respool_verify",
  method: "GET",
  route: "verdicts",
  group: "read",
  summary: "Replays a page of instances, by default the open ones, against this app's code. Writes nothing.",
  query: { ...filterQuery, ...pagingQuery },
  replies: { 200: pageSchema("verdicts", verdictSchema) },
  async handle({ hub, services, query: { top, continuationToken, ...given } }) {
    const onlyOpen = given.runtimeStatus === undefined;
    const filter = checkedFilter({ ...given, runtimeStatus: given.runtimeStatus ?? openStatuses });
    const page = await listInstances(hub, { filter, top, continuationToken, showInput: false });
    const check = async (listed: Pick<Verdict, "instanceId" | "name">): Promise<Verdict> => {
      try {
        return verdictOf(services.registry, await readSnapshot(hub, listed.instanceId), onlyOpen);
      } catch (error) {
        if (error instanceof RespoolError) return unreadVerdict(listed, error);
        throw error;
      }
    };
    const verdicts = await forAll(page.instances, check, instancesAtOnce);
    return ok({ verdicts, continuationToken: page.continuationToken });
  },
});
