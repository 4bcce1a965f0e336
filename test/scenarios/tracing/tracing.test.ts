import { expect, test } from "vitest";
import { ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";

const rig = new Rig({ proxied: true, app: "test/scenarios/tracing/app.js", hosts: 2 });
const callerSpan = "00f067aa0ba902b7";
const traceOf = (n: number) => String(n).repeat(32);
const from = (n: number, flags = "01") => ({
  traceparent: `00-${traceOf(n)}-${callerSpan}-${flags}`,
  tracestate: "shop=7",
});

const allSpans = async () => (await Promise.all([0, 1].map((n) => ok(rig.via(n).get("spans"))))).flat();

/** Each span of a trace as the names that lead to it from the caller's, once the trace is whole and has `last`. */
function pathsIn(n: number, last: string) {
  return waitFor(async () => {
    const spans = (await allSpans()).filter(({ traceId }) => traceId === traceOf(n));
    const pathOf = (id: string) => {
      const { name, parent } = spans.find(({ spanId }) => spanId === id);
      return parent === callerSpan ? name : `${pathOf(parent)} > ${name}`;
    };
    const paths = spans.map(({ spanId }) => pathOf(spanId));
    return paths.some((path) => path.endsWith(last)) && { spans, paths: [...new Set(paths)].sort() };
  });
}

const order = "create_orchestration:order > orchestration:order";

test("one trace runs from the starter through a new generation, a child, an activity and entities", async () => {
  const input = { label: "whole", fails: 0, again: true };
  await ok(rig.api.post("starter", { instanceId: "whole", input }, {}, from(1)));
  await rig.api.reaches("whole", "Completed");
  const { spans, paths } = await pathsIn(1, "entity:audit:taken");
  expect(paths).toEqual([
    "create_orchestration:order",
    order,
    `${order} > entity:stock:take`,
    `${order} > entity:stock:take > entity:audit:taken`,
    `${order} > orchestration:delivery`,
    `${order} > orchestration:delivery > activity:ship`,
    `${order} > orchestration:delivery > activity:ship > carrier`,
    "entity:audit:opened",
    "entity:audit:opened > entity:audit:opened",
  ]);
  const [ship, carrier] = ["activity:ship", "carrier"].map((name) =>
    spans.find((span) => span.name === name),
  );
  expect(carrier.attributes.given).toBe(`00-${traceOf(1)}-${ship.spanId}-01`);
  expect(ship).toMatchObject({
    traceState: "shop=7",
    attributes: { "durabletask.type": "activity", "durabletask.task.task_id": 0 },
  });
});

test("a failure shows its type alone, and a rewind links to the trace in which the instance goes on", async () => {
  await ok(rig.api.post("orchestrators/order/fails", { label: "fails", fails: 1 }, {}, from(2)));
  await rig.api.reaches("fails", "Failed");
  await ok(rig.api.post("instances/fails/rewind", { reason: "test" }, {}, from(3)));

  const { spans } = await pathsIn(2, "entity:audit:taken");
  const failed = spans.filter(({ status }) => status.code === 2);
  expect(failed.map(({ name, attributes }) => `${name} ${attributes["error.type"]}`).sort()).toEqual([
    "activity:ship RangeError",
    "orchestration:delivery RangeError",
    "orchestration:order RangeError",
  ]);
  expect(spans.filter(({ name }) => name === "activity:ship")).toHaveLength(2);
  expect(JSON.stringify(spans)).not.toContain("secret");
  expect((await pathsIn(3, "rewind")).spans).toMatchObject([
    { links: [traceOf(2), traceOf(2)], attributes: { "durabletask.task.instance_id": "fails" } },
  ]);
});

test("an instance that begins from its Pending row is in its starter's trace", async () => {
  await ok(rig.api.post("orchestrators/cancelled/late", null, { startAt: "2099-01-01" }, from(4)));
  await rig.api.terminate("late");
  expect((await pathsIn(4, "> orchestration:cancelled")).spans).toHaveLength(2);
});

test("a trace that its starter did not sample has no spans, and a broken header begins a new one", async () => {
  const start = (id: string, headers) =>
    ok(rig.api.post(`orchestrators/order/${id}`, { label: id }, {}, headers));
  await start("unsampled", from(5, "00"));
  await start("broken", { traceparent: "nonsense" });
  for (const id of ["unsampled", "broken"]) await rig.api.reaches(id, "Completed");
  const spans = await allSpans();
  const tracesOf = (id: string) =>
    new Set(
      spans.flatMap((span) => (span.attributes["durabletask.task.instance_id"] === id ? span.traceId : [])),
    );
  expect([tracesOf("unsampled").size, tracesOf("broken").size]).toEqual([0, 1]);
});

test("a commit that loses a race does not fail its span", async () => {
  const lost = rig.proxy.fail({ resource: "RespoolHistory", writes: true, body: /raced/ }, 412);
  await ok(rig.api.post("orchestrators/order/raced", { label: "raced" }, {}, from(9)));
  const { spans } = await pathsIn(9, "entity:audit:taken");
  expect([lost.hits.length, spans.filter(({ status }) => status.code === 2)]).toEqual([1, []]);
});
