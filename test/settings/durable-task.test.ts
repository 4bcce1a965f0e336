import { expect, test } from "vitest";
import { readSettings, type Settings } from "../../lib/settings/settings.js";

const read = (durableTask: object, env: Record<string, string> = {}): Settings =>
  readSettings(env, { version: "2.0", extensions: { queues: { batchSize: 4 }, durableTask } });

test("follows the version settings, in any letter case, and has no warning for them", () => {
  expect(
    read({ DefaultVersion: "2.0", versionMatchStrategy: "strict", versionFailureStrategy: 1 }),
  ).toMatchObject({ versioning: { defaultVersion: "2.0", match: "Strict", failure: "Fail" }, warnings: [] });
});

test("an application setting overrides the file, and a blank one restores the default", () => {
  const { versioning } = read(
    { defaultVersion: "1", versionMatchStrategy: "None" },
    {
      AZUREFUNCTIONSJOBHOST__EXTENSIONS__DURABLETASK__DEFAULTVERSION: "3",
      "AzureFunctionsJobHost:extensions:durableTask:versionMatchStrategy": "",
    },
  );
  expect(versioning).toEqual({ defaultVersion: "3", match: "CurrentOrOlder", failure: "Reject" });
});

test("refuses a strategy that there is not, and says where it was set", () => {
  expect(() => read({ versionMatchStrategy: "Newest" })).toThrow(
    'extensions.durableTask.versionMatchStrategy in host.json has "Newest", which is not one of None, Strict, CurrentOrOlder.',
  );
});

test("one warning names every other setting, and quotes no value", () => {
  const override = "AzureFunctionsJobHost__extensions__durableTask__maxConcurrentActivityFunctions";
  const { warnings } = read(
    { hubName: "Orders", storageProvider: { partitionCount: 8 }, maxConcurrentActivityFunctions: 2 },
    { [override]: "1" },
  );
  expect(warnings).toEqual([
    "These settings have no effect on Respool: extensions.durableTask.hubName in host.json, " +
      `extensions.durableTask.storageProvider.partitionCount in host.json, ${override}. RESPOOL_HUB names the hub.`,
  ]);
});
