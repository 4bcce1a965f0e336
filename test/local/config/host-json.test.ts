import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseHostConfig, readHostConfig } from "../../../lib/local/config/host-json.js";

const withQueues = (queues, settings = {}) =>
  parseHostConfig({ version: "2.0", extensions: { queues } }, settings, "host.json");

test("the defaults are the real host's", () => {
  expect(withQueues({})).toEqual({
    routePrefix: "api",
    maxBodyBytes: 100 * 2 ** 20,
    queues: {
      batchSize: 16,
      newBatchThreshold: 8 * availableParallelism(),
      maxPollingIntervalMs: 60_000,
      visibilityTimeoutMs: 0,
      maxDequeueCount: 5,
      messageEncoding: "base64",
    },
  });
});

test("names ignore case, and settings override the file", () => {
  const { queues } = withQueues(
    { BatchSize: "4", maxDequeueCount: 2, visibilityTimeout: "1.02:03:04.5", messageEncoding: "None" },
    { AzureFunctionsJobHost__Extensions__Queues__MaxDequeueCount: "3" },
  );
  expect(queues).toMatchObject({
    batchSize: 4,
    maxDequeueCount: 3,
    visibilityTimeoutMs: 93_784_500,
    messageEncoding: "none",
  });
});

test.each([
  ["batchSize", 33],
  ["newBatchThreshold", -1],
  ["maxDequeueCount", 0],
  ["maxPollingInterval", "00:00:00.099"],
  ["visibilityTimeout", 30],
  ["messageEncoding", "hex"],
])("%s: %s is refused by name", (name, value) => {
  expect(() => withQueues({ [name]: value })).toThrow(
    `extensions.queues.${name} in host.json is "${value}".`,
  );
});

test("a file with no version is refused", () => {
  expect(() => parseHostConfig({}, {}, "host.json")).toThrow(/version/);
});

test("a folder with no host.json gets the package's", () => {
  expect(readHostConfig(join(tmpdir(), "no-such-folder"), {}).queues).toMatchObject({ batchSize: 32 });
});
