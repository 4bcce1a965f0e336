import { scanSchema } from "../../api/replies/scans.js";
import { jobReplies, scanAccepted } from "../jobs.js";
import { fields } from "../request/fields.js";
import { checkedFilter, filterBody } from "../request/filter.js";
import { pollingQuery, tuningFields } from "../request/shared-fields.js";
import { route } from "../route.js";

export const triageRoute = route({
  name: "respool_triage",
  method: "POST",
  route: "triage",
  group: "read",
  summary:
    "Groups the Failed instances by their cause. It is a scan, whose results are the groups, largest first.",
  query: pollingQuery,
  body: fields({ filter: filterBody.optional(), ...tuningFields }),
  replies: jobReplies(scanSchema),
  handle(call) {
    const { hub, services, body } = call;
    const request = { ...body, filter: body.filter && checkedFilter(body.filter) };
    return scanAccepted(call, (id) => services.triage.start(hub, request, id));
  },
});
