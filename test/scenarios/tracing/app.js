// An app that has set up OpenTelemetry for itself. Its spans stay in memory, where a route reads them.
import { app } from "@azure/functions";
import { trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import * as df from "respool";
import "respool/functions";
import { marks } from "../marks.js";

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();

app.get("spans", () => ({
  jsonBody: exporter.getFinishedSpans().map((span) => ({
    ...span.spanContext(),
    traceState: span.spanContext().traceState?.serialize(),
    name: span.name,
    parent: span.parentSpanContext?.spanId,
    attributes: span.attributes,
    status: span.status,
    links: span.links.map(({ context }) => context.traceId),
  })),
}));

df.app.client.http("starter", {
  async handler(request, client) {
    const { instanceId, input } = await request.json();
    await client.signalEntity({ name: "audit", key: instanceId }, "opened");
    return { jsonBody: await client.startNew("order", { instanceId, input }) };
  },
});

df.app.orchestration("order", function* ({ df }) {
  const { label, fails, again } = df.getInput();
  if (again) return df.continueAsNew({ label, fails });
  yield df.callSubOrchestrator("delivery", { label, fails });
  yield df.callEntity({ name: "stock", key: label }, "take");
});

df.app.orchestration("delivery", function* ({ df }) {
  return yield df.callActivity("ship", df.getInput());
});

df.app.orchestration("cancelled", function* ({ df }) {
  yield df.waitForExternalEvent("go");
});

df.app.activity("ship", {
  async handler({ label, fails }, context) {
    const attributes = { given: context.traceContext.traceParent };
    trace.getTracer("app").startSpan("carrier", { attributes }).end();
    if ((await marks.addRun(label)) <= fails) throw new RangeError(`secret of ${label}`);
  },
});

df.app.entity("stock", ({ df }) => df.signalEntity({ name: "audit", key: df.entityKey }, "taken"));
df.app.entity("audit", ({ df }) => df.setState(df.operationName));
