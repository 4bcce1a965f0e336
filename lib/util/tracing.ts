/** Spans go through the OpenTelemetry API. Until the app registers a provider, none is made and nothing is stored. */
import { context, defaultTextMapGetter, defaultTextMapSetter, ROOT_CONTEXT } from "@opentelemetry/api";
import { SpanKind, SpanStatusCode, trace, type Context, type Span } from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { RespoolError } from "./errors.js";

/** A span's W3C identity, spelled as the official runtime stores it. */
export interface TraceContext {
  readonly TraceParent: string;
  readonly TraceState?: string | null;
}

/** What the Functions host tells a function of its own span. */
interface Invocation {
  readonly traceContext?: { readonly traceParent?: string; readonly traceState?: string };
}

export interface SpanSpec {
  readonly name: string;
  /** Names and ids only: payloads and error messages never go to telemetry. */
  readonly attributes: Readonly<Record<string, string | number | undefined>>;
}

/** What work may do with its span. */
export interface OpenSpan {
  /** For whatever the work causes. Nothing if it is not traced. */
  readonly context?: TraceContext;
  fail(errorType: string): void;
}

// Not the global propagator, since the stored form is W3C whatever the app sends to other services.
const w3c = new W3CTraceContextPropagator();
const untraced: OpenSpan = { fail: () => undefined };

function contextOf(traceparent: string | undefined, tracestate: string | null | undefined): Context {
  return w3c.extract(ROOT_CONTEXT, { traceparent, tracestate }, defaultTextMapGetter);
}

function storedForm(of: Context): TraceContext | undefined {
  const headers: { traceparent?: string; tracestate?: string } = {};
  w3c.inject(of, headers, defaultTextMapSetter);
  const { traceparent: TraceParent, tracestate } = headers;
  return TraceParent === undefined ? undefined : { TraceParent, TraceState: tracestate || undefined };
}

function fail(span: Span, errorType: string): void {
  span.setAttribute("error.type", errorType).setStatus({ code: SpanStatusCode.ERROR });
}

async function inSpan<T>(
  { name, attributes }: SpanSpec,
  kind: SpanKind,
  parent: Context,
  work: (span: OpenSpan) => Promise<T>,
): Promise<T> {
  const span = trace.getTracer("respool").startSpan(name, { kind, attributes }, parent);
  const inside = trace.setSpan(parent, span);
  try {
    return await context.with(inside, () =>
      work({ context: storedForm(inside), fail: (errorType) => fail(span, errorType) }),
    );
  } catch (error) {
    // Work that loses a race with another host is simply done again, and must raise no alert.
    const lostRace = error instanceof RespoolError && error.code === "write-conflict";
    if (!lostRace) fail(span, error instanceof Error ? error.name : "Error");
    throw error;
  } finally {
    span.end();
  }
}

/** For the `traceContext` that the user's code is given. */
export function functionTraceContext({ TraceParent, TraceState }: TraceContext): Invocation["traceContext"] {
  return { traceParent: TraceParent, traceState: TraceState ?? undefined };
}

/** Runs the work under the function's own span, unless the app has made one active. */
export function inInvocation<T>(invocation: Invocation | undefined, work: () => T): T {
  const { traceParent, traceState } = invocation?.traceContext ?? {};
  if (!traceParent || trace.getSpanContext(context.active())) return work();
  return context.with(contextOf(traceParent, traceState), work);
}

/** For sending a request. The span is a child of the active one, or else begins a trace. */
export function inSenderSpan<T>(spec: SpanSpec, work: (span: OpenSpan) => Promise<T>): Promise<T> {
  return inSpan(spec, SpanKind.PRODUCER, context.active(), work);
}

/** For serving a stored request. One that was not traced gets no span, since each step would begin a trace. */
export function inServerSpan<T>(
  parent: TraceContext | undefined,
  spec: SpanSpec,
  work: (span: OpenSpan) => Promise<T>,
): Promise<T> {
  if (!parent) return work(untraced);
  return inSpan(spec, SpanKind.SERVER, contextOf(parent.TraceParent, parent.TraceState), work);
}

/** A span that ends now, in the active trace, and points at other traces. */
export function linkedSpan(spec: SpanSpec, startTime: Date, to: readonly TraceContext[]): void {
  const links = to.flatMap(({ TraceParent, TraceState }) => {
    const linked = trace.getSpanContext(contextOf(TraceParent, TraceState));
    return linked ? { context: linked } : [];
  });
  trace.getTracer("respool").startSpan(spec.name, { attributes: spec.attributes, startTime, links }).end();
}
