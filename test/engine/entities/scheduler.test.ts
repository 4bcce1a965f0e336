import { describe, expect, test } from "vitest";
import { Scheduler } from "../../../lib/engine/entities/scheduler.js";
import { storedEntityOf } from "../../../lib/engine/entities/stored-entity.js";
import { releasesOf, requestMessage } from "../../../lib/history/entities/messages.js";

const id = "@account@a";
const start = Date.parse("2030-01-01T00:00:00Z");
const at = (seconds: number) => new Date(start + seconds * 1000).toISOString();
const from = (parent: string, seconds: number, parentExecution = "e1") => ({
  id: `${parent}-${seconds}`,
  parent,
  parentExecution,
  Timestamp: at(seconds),
});
const lockOf = (sender) => ({ ...sender, lockset: [{ name: "account", key: "a" }] });
const lock = (sender) => requestMessage(id, lockOf(sender));
const release = (sender) => releasesOf(lockOf(sender))[0];
const call = (op: string, sender, more = {}) => requestMessage(id, { op, ...sender, ...more });

/** One entity, whose state goes through JSON between batches. */
class Entity {
  stored = storedEntityOf(id, [], new Date(start));
  hasCode = true;
  seconds = 100;

  /** Gives the operations that ran. */
  batch(events, byQueue = false): string[] {
    const scheduler = new Scheduler(id, this.stored, this.hasCode, new Date(at(this.seconds)));
    for (const event of events) scheduler.receive({ ...event, timestamp: at(0), byQueue }, new Set());
    const ran = [];
    for (let request; (request = scheduler.nextOperation()); ran.push(request.op))
      scheduler.finish(request, { user: { exists: true }, response: {}, signals: [] });
    this.stored = { ...JSON.parse(JSON.stringify(scheduler.result())), pending: [] };
    return ran;
  }

  get lockedBy() {
    return this.stored.state.lockedBy;
  }
}

describe("locks", () => {
  const [a, b] = [from("A", 1), from("B", 1)];

  test("others wait in their order while the holder's calls run", () => {
    const entity = new Entity();
    const waiting = [call("first", from("C", 2)), call("second", from("D", 1))];
    expect(entity.batch([lock(a), ...waiting, call("own", from("A", 2))])).toEqual(["own"]);
    expect(entity.batch([call("last own", from("A", 3)), release(a)])).toEqual([
      "last own",
      "first",
      "second",
    ]);
    expect(entity.lockedBy).toBeUndefined();
  });

  test("release overtakes: a lock request that comes again after its release leaves the entity free", () => {
    const entity = new Entity();
    entity.batch([lock(a)]);
    entity.batch([release(a)]);
    expect(entity.batch([lock(a), call("free", b)])).toEqual(["free"]);
  });

  test("a release cancels a lock request that is yet to come, or that still waits", () => {
    const entity = new Entity();
    entity.batch([release(a)]);
    expect(entity.batch([lock(a), call("free", from("C", 1))])).toEqual(["free"]);
    entity.batch([lock(b), lock(from("A", 5))]);
    entity.batch([release(from("A", 5))]);
    entity.batch([release(b)]);
    expect(entity.lockedBy).toBeUndefined();
  });

  test("a release that comes again does not free its sender's next lock", () => {
    const entity = new Entity();
    entity.batch([lock(a)]);
    entity.batch([release(a), lock(from("A", 2))]);
    expect(entity.batch([release(a), call("kept out", b)])).toEqual([]);
    expect(entity.lockedBy).toBe("A");
  });

  test("a later execution of the holder neither shares its lock nor frees it", () => {
    const entity = new Entity();
    entity.batch([lock(a)]);
    expect(entity.batch([call("later", from("A", 2, "e2")), release(from("A", 1, "e2"))])).toEqual([]);
    expect(entity.batch([release(a)])).toEqual(["later"]);
  });
});

test("signals wait for a deployment that has the entity's code", () => {
  const entity = Object.assign(new Entity(), { hasCode: false });
  expect(entity.batch([call("kept", from("A", 1), { signal: true })])).toEqual([]);
  entity.hasCode = true;
  expect(entity.batch([])).toEqual(["kept"]);
});

describe("requests that the official runtime left in a queue", () => {
  const [one, two, three] = [1, 2, 3].map((n) =>
    call(`${n}`, from("A", n), n > 1 ? { Predecessor: at(n - 1) } : {}),
  );

  test("run once, and in their sender's order", () => {
    const entity = new Entity();
    expect(entity.batch([three, two, three], true)).toEqual([]);
    expect(entity.batch([one, two], true)).toEqual(["1", "2", "3"]);
  });

  test("wait no more than 30 minutes for one that never comes", () => {
    const entity = new Entity();
    expect(entity.batch([three, two], true)).toEqual([]);
    entity.seconds += 30 * 60;
    expect(entity.batch([])).toEqual(["2", "3"]);
  });
});
