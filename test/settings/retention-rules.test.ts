import { expect, test } from "vitest";
import { readSettings } from "../../lib/settings/settings.js";

const rules = (RESPOOL_RETENTION?: string) =>
  readSettings(
    { RESPOOL_RETENTION, RESPOOL_ATTACHED_HUBS: "Orders,Audit", RESPOOL_WRITABLE_HUBS: "Orders" },
    {},
  ).retention;

test("rules are for the own hub unless they name another", () => {
  expect([rules(), rules(" ")]).toEqual([[], []]);
  expect(rules("completed=30D, orders : Failed = 12 hours,respool:Terminated=1 day")).toEqual([
    { taskHub: "Respool", status: "Completed", hours: 720 },
    { taskHub: "Orders", status: "Failed", hours: 12 },
    { taskHub: "Respool", status: "Terminated", hours: 24 },
  ]);
});

test.each([
  ["Completed=30", "days or hours"],
  ["Completed=3m", "days or hours"],
  ["30d", "a status and an age"],
  ["Completed=0d", "from 1 hour"],
  ["Running=30d", "one of the statuses"],
  ["Audit:Completed=30d", "RESPOOL_WRITABLE_HUBS"],
  ["Other:Completed=30d", "RESPOOL_ATTACHED_HUBS"],
  ["Completed=30d,completed=1d", "Item 2 of RESPOOL_RETENTION repeats Completed"],
])("%s stops the app", (text, cause) => expect(() => rules(text)).toThrow(cause));
