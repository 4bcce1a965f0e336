import { versionOf } from "../../hub/tables/histories.js";
import { shownHistory } from "../../instances/status/history-page.js";
import { movedOn } from "../../repair/refusals.js";
import { param, type Call } from "../route.js";
import { trimmedText } from "./fields.js";

export const versionField = {
  expectedVersion: trimmedText()
    .optional()
    .describe("From the history or a plan. 412 if the instance has moved on."),
};

/** For a change that does not itself rewrite the history. The instance can still move between this and the change. */
export async function checkVersion(call: Call, expectedVersion: string | undefined): Promise<void> {
  if (expectedVersion === undefined) return;
  const instanceId = param(call, "instanceId");
  const { history } = await shownHistory(call.hub, instanceId);
  if ((history ? versionOf(history) : "none") !== expectedVersion) throw movedOn(instanceId);
}
