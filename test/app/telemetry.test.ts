import { InMemoryLogRecordExporter } from "@opentelemetry/sdk-logs";
import { AggregationTemporality, InMemoryMetricExporter } from "@opentelemetry/sdk-metrics";
import { expect, test, vi } from "vitest";
import { connectTelemetry } from "../../lib/app/telemetry.js";

const connectionString = "InstrumentationKey=s3cret";

function setUp(setting) {
  const events = new InMemoryLogRecordExporter();
  const metrics = new InMemoryMetricExporter(AggregationTemporality.DELTA);
  const exportersFor = vi.fn(() => ({ events, metrics }));
  const log = { info: vi.fn(), warn: vi.fn(), error: vi.fn() };
  const telemetry = connectTelemetry({ APPLICATIONINSIGHTS_CONNECTION_STRING: setting }, log, exportersFor);
  return { telemetry, events, metrics, exportersFor, log };
}

test.each([undefined, "", " "])("with the setting %j, no exporter is ever made", async (setting) => {
  const { telemetry, exportersFor } = setUp(setting);
  telemetry.event("repair", {});
  telemetry.metric("episodes", 1);
  await telemetry.flush();
  expect(exportersFor).not.toHaveBeenCalled();
});

test("the first event makes the exporters, and a flush hands them just what was reported", async () => {
  const { telemetry, events, metrics, exportersFor } = setUp(connectionString);
  await telemetry.flush();
  expect(exportersFor).not.toHaveBeenCalled();

  telemetry.event("repair", { taskHub: "Orders" });
  telemetry.metric("episodes", 3);
  telemetry.metric("episodes", 1);
  await telemetry.flush();
  expect(exportersFor.mock.calls).toEqual([[connectionString]]);
  expect(events.getFinishedLogRecords().map(({ attributes }) => attributes)).toEqual([
    { "microsoft.custom_event.name": "repair", taskHub: "Orders" },
  ]);
  expect(metrics.getMetrics().flatMap(({ scopeMetrics }) => scopeMetrics)).toMatchObject([
    { metrics: [{ descriptor: { name: "episodes" }, dataPoints: [{ value: { sum: 4, count: 2 } }] }] },
  ]);
});

test("a fault is logged once, without the connection string, and fails no caller", () => {
  const { telemetry, exportersFor, log } = setUp(connectionString);
  exportersFor.mockImplementation(() => {
    throw new Error(`Cannot parse ${connectionString}`);
  });
  telemetry.event("repair", {});
  telemetry.metric("episodes", 1);
  expect(log.warn.mock.calls).toEqual([
    ["Telemetry is off after a fault: Cannot parse APPLICATIONINSIGHTS_CONNECTION_STRING"],
  ]);
});

test("a failed flush does not fail the app's shutdown", async () => {
  const { telemetry, metrics, log } = setUp(connectionString);
  metrics.forceFlush = () => Promise.reject(new Error("offline"));
  telemetry.metric("episodes", 1);
  await telemetry.flush();
  expect(log.warn).toHaveBeenCalledWith(expect.stringContaining("offline"));
});
