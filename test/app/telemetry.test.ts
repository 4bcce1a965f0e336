import { expect, test, vi } from "vitest";
import { connectTelemetry } from "../../lib/app/telemetry.js";

const connectionString = "InstrumentationKey=s3cret";

function setUp(setting, overrides = {}) {
  const client = { trackEvent: vi.fn(), trackMetric: vi.fn(), flush: vi.fn(async () => {}), ...overrides };
  const TelemetryClient = vi.fn(function () {
    return client;
  });
  const load = vi.fn(() => ({ TelemetryClient }));
  const log = { info: vi.fn(), warn: vi.fn(), error: vi.fn() };
  const telemetry = connectTelemetry({ APPLICATIONINSIGHTS_CONNECTION_STRING: setting }, log, load);
  return { telemetry, client, TelemetryClient, load, log };
}

test.each([undefined, "", " "])("with the setting %j, the package is never loaded", async (setting) => {
  const { telemetry, load } = setUp(setting);
  telemetry.event("repair", {});
  telemetry.metric("episodes", 1);
  await telemetry.flush();
  expect(load).not.toHaveBeenCalled();
});

test("the first event loads one client, which collects nothing by itself", async () => {
  const { telemetry, client, TelemetryClient, load } = setUp(connectionString);
  await telemetry.flush();
  expect(load).not.toHaveBeenCalled();

  telemetry.event("repair", { taskHub: "Orders" });
  telemetry.metric("episodes", 3);
  await telemetry.flush();
  expect(TelemetryClient.mock.calls).toEqual([[connectionString, { useGlobalProviders: false }]]);
  expect(client.trackEvent.mock.calls).toEqual([[{ name: "repair", properties: { taskHub: "Orders" } }]]);
  expect(client.trackMetric.mock.calls).toEqual([[{ name: "episodes", value: 3 }]]);
  expect(client.flush).toHaveBeenCalledOnce();
});

test("a fault is logged once, without the connection string, and fails no caller", () => {
  const { telemetry, load, log } = setUp(connectionString);
  load.mockImplementation(() => {
    throw new Error(`Cannot parse ${connectionString}`);
  });
  telemetry.event("repair", {});
  telemetry.metric("episodes", 1);
  expect(log.warn.mock.calls).toEqual([
    ["Telemetry is off after a fault: Cannot parse APPLICATIONINSIGHTS_CONNECTION_STRING"],
  ]);
});

test("a failed flush does not fail the app's shutdown", async () => {
  const { telemetry, log } = setUp(connectionString, { flush: () => Promise.reject(new Error("offline")) });
  telemetry.metric("episodes", 1);
  await telemetry.flush();
  expect(log.warn).toHaveBeenCalledWith(expect.stringContaining("offline"));
});
