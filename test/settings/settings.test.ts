import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { connectionForTable, readSettings, settingNames } from "../../lib/settings/settings.js";

const own = "AzureWebJobsStorage";

test("has a default for everything, also when a setting is blank", () => {
  expect(readSettings({ RESPOOL_HUB: " ", RESPOOL_PARTITIONS: '""' })).toEqual({
    hub: "Respool",
    partitions: 4,
    attachedHubs: [],
    scanTables: [],
    copyDestinations: [],
    allowReplayingTerminalInstances: false,
    sweepSchedule: "0 0 * * * *",
    sweepFix: [],
    sweepGraceSeconds: 900,
    sweepMaxRepairs: 1000,
    cacheMegabytes: 128,
    journalDays: 30,
    retention: [],
    platformAuthenticates: false,
    versioning: { match: "None", failure: "Reject" },
    warnings: [],
  });
});

test("forgives letter case and spaces", () => {
  const settings = readSettings({
    respool_hub: " Mine ",
    RESPOOL_ATTACHED_HUBS: "Orders, Billing = BillingStorage ,eu : Orders=EuStorage,",
    RESPOOL_WRITABLE_HUBS: " EU, billing",
    RESPOOL_ATTACHED_PARTITIONS: " 8, EU = 2",
    RESPOOL_ALLOW_REPLAYING_TERMINAL_INSTANCES: "True",
    RESPOOL_SWEEP_SCHEDULE: "OFF",
    RESPOOL_SWEEP_FIX: "Stale-Status, lost_task",
  });
  expect(settings).toMatchObject({
    hub: "Mine",
    attachedHubs: [
      { alias: "Orders", name: "Orders", connection: own, writable: false, partitionCount: 8 },
      { alias: "Billing", name: "Billing", connection: "BillingStorage", writable: true },
      { alias: "eu", name: "Orders", connection: "EuStorage", writable: true, partitionCount: 2 },
    ],
    allowReplayingTerminalInstances: true,
    sweepSchedule: undefined,
    sweepFix: ["stale-status", "lost-task"],
    warnings: [],
  });
});

test.each([
  ["*/2 * * * * *", "*/2 * * * * *"],
  ["30  9 * * Monday-Fri", "0 30 9 * * Monday-Fri"],
  ["Hourly", "0 0 * * * *"],
])("reads the schedule %j", (text, six) => {
  expect(readSettings({ RESPOOL_SWEEP_SCHEDULE: text }).sweepSchedule).toBe(six);
});

test("finds a table's connection by the closest rule", () => {
  const rules = (text: string) => readSettings({ RESPOOL_SCAN_TABLES: text }).scanTables;
  const found = (text: string, ...tables: string[]) =>
    tables.map((table) => connectionForTable(rules(text), table));
  expect(found("*, Logs*=A, LogsEu*=B, logs=C", "Other", "logs1", "LOGSEU", "Logs")).toEqual([
    own,
    "A",
    "B",
    "C",
  ]);
  expect(found("Orders,Logs*", "Orders2", "Log", "MyLogs")).toEqual([undefined, undefined, undefined]);
});

test.each([
  ["RESPOOL_HUB", "my-hub", /letters and digits/],
  ["RESPOOL_PARTITIONS", "17", /from 1 to 16/],
  ["RESPOOL_ATTACHED_HUBS", "Orders;Billing", /Item 1/],
  [
    "RESPOOL_ATTACHED_HUBS",
    "Orders,Billing=AccountName=a;AccountKey=c2VjcmV0",
    /Item 2 .* connection setting/,
  ],
  ["RESPOOL_ATTACHED_HUBS", "Orders,orders=Eu", /give one an alias/],
  ["RESPOOL_ATTACHED_HUBS", "a:Orders,b:Orders", /twice/],
  ["RESPOOL_ATTACHED_HUBS", "other:respool", /the hub that Respool runs/],
  ["RESPOOL_ATTACHED_PARTITIONS", "4,8", /two counts/],
  ["RESPOOL_ATTACHED_PARTITIONS", "Orders=4", /"Orders", which is not one of/],
  ["RESPOOL_WRITABLE_HUBS", "Orders", /not attached; add it to RESPOOL_ATTACHED_HUBS/],
  ["RESPOOL_SCAN_TABLES", "*Logs", /followed by/],
  ["RESPOOL_COPY_DESTINATIONS", "Logs=A,logs=B", /two connections/],
  ["RESPOOL_SWEEP_SCHEDULE", "0 61 * * * *", /NCRONTAB/],
  ["RESPOOL_SWEEP_SCHEDULE", "0 0 0 L * *", /NCRONTAB/],
  ["RESPOOL_SWEEP_SCHEDULE", "0 0 0 30 2 *", /NCRONTAB/],
  ["RESPOOL_SWEEP_SCHEDULE", "0 0 0 30 2 1", /NCRONTAB/],
  ["RESPOOL_SWEEP_FIX", "all", /stale-status/],
  ["RESPOOL_WRITEABLE_HUBS", "Orders", /did you mean RESPOOL_WRITABLE_HUBS/],
])("refuses %s=%s in one line", (name, value, cause) => {
  const read = () => readSettings({ [name]: value });
  expect(read).toThrow(cause);
  expect(read).toThrow(new RegExp(`^(?!.*c2VjcmV0).*${name}.*$`));
});

test("warns of a name that is nothing like a setting, but not of a connection or the command's own", () => {
  const env = {
    RESPOOL_COLOUR: "red",
    RESPOOL_KEY: "k",
    RESPOOL_SCAN_TABLES: "*=Respool_Logs",
    RESPOOL_LOGS__accountName: "a",
  };
  expect(readSettings(env).warnings).toEqual([
    "RESPOOL_COLOUR is not a setting of Respool, and has no effect.",
  ]);
});

test("the manual has every setting", () => {
  const manual = readFileSync(new URL("../../docs/settings.md", import.meta.url), "utf8");
  expect(settingNames.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});

test("a mistyped writable hub is refused with the hubs that there are", () => {
  const env = { RESPOOL_ATTACHED_HUBS: "Orders", RESPOOL_WRITABLE_HUBS: "Ordrs" };
  expect(() => readSettings(env)).toThrow(/"Ordrs", which is not one of Respool, Orders/);
});
