import { expect } from "vitest";
import { instance } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import type { Stage } from "../stage.js";
import { failureScenarios } from "./failures.js";
import { rewind, warning, type Scenario } from "./scenario.js";

const failOnB = failureScenarios["one failed step"]!.arrange;
const refused = { result: "refused" } as const;

async function completeWithBadQuote(stage: Stage): Promise<void> {
  await stage.rule("B", { result: "bad quote", times: 1 });
  await stage.start([{ call: "A" }, { call: "B" }, { event: "Approved" }, { call: "Ship" }]);
  await stage.recorded("TaskCompleted", 2);
  await stage.peer.raise(stage.id, "Approved", "old approval");
  await stage.completed();
}

export const reopeningScenarios: Record<string, Scenario> = {
  "late result": {
    async arrange(stage) {
      await stage.rule("B", { wait: true });
      await stage.rule("C", { wait: true });
      await stage.start([{ call: "A" }, { if: { changed: "C" }, then: { call: "C" }, else: { call: "B" } }]);
      await stage.begun("B");
      await stage.recorded("TaskScheduled", 2);
      await stage.peer.changeCode(stage.id, "C");
    },
    async respool(stage) {
      const { api, peer, id } = stage;
      const to = { activity: "B" };
      expect((await api.post(instance(id, "rewind"), { reason: "test", to })).status).toBe(409);
      const forced = await api.post(instance(id, "rewind"), { reason: "test", to, force: true });
      expect(forced.body.error.code).toBe("events-at-risk");
      await rewind(stage, { to, force: true, sendersStopped: true });
      await stage.begun("C");
      await peer.release(id, "B");
      await waitFor(async () =>
        (await peer.warnings()).some((line) => line.includes(id) && /TaskCompleted/.test(line)),
      );
      await peer.release(id, "C");
      expect(await stage.completed()).toEqual(["A", "C"]);
    },
    official: { plain: { result: "non-determinism", ran: ["C"] }, extension: refused },
  },

  "a running instance with over 99 rows": {
    alone: true,
    async arrange(stage) {
      await stage.rule("B", { wait: true, times: 1 });
      await stage.start([{ fanOut: 50, do: { call: "A" } }, { call: "B" }]);
      await stage.begun("B");
      await stage.recorded("TaskScheduled", 51);
    },
    async respool(stage) {
      await rewind(stage, { to: "end", force: true, sendersStopped: true });
      expect(await stage.completed()).toEqual([Array(50).fill("A"), "B"]);
      expect(await stage.ran()).toEqual(["B"]);
    },
  },

  "reopen after terminating": {
    async arrange(stage) {
      await stage.rule("B", { wait: true, times: 1 });
      await stage.start([{ call: "A" }, { call: "B" }, { call: "C" }]);
      await stage.begun("B");
      await stage.recorded("TaskScheduled", 2);
      await stage.peer.terminate(stage.id, "by mistake");
      await stage.peer.waitForEnd(stage.id);
    },
    async respool(stage) {
      await rewind(stage, { sendersStopped: true });
      expect(await stage.completed()).toEqual(["A", "B", "C"]);
      expect(await stage.ran()).toEqual(["B", "C"]);
    },
    official: { plain: { result: "Terminated", ran: [] }, extension: refused },
  },

  "reopen for a new last step": {
    async arrange(stage) {
      await stage.runTo("Completed", [{ call: "A" }, { if: { changed: "C" }, then: { call: "C" } }]);
      await stage.peer.changeCode(stage.id, "C");
    },
    async respool(stage) {
      await rewind(stage, { to: "end" });
      expect(await stage.completed()).toEqual(["A", "C"]);
      expect(await stage.ran()).toEqual(["C"]);
    },
    official: { plain: { result: "Completed", ran: [] }, extension: refused },
  },

  "wrong result": {
    arrange: completeWithBadQuote,
    async respool(stage) {
      const plan = await rewind(stage, { to: { activity: "B" } });
      expect(warning(plan, "events-dropped")).toContain("Approved");
      await stage.recorded("TaskCompleted", 2);
      await stage.api.raise(stage.id, "Approved", "new approval");
      expect(await stage.completed()).toEqual(["A", "B", "new approval", "Ship"]);
      expect(await stage.ran()).toEqual(["B", "Ship"]);
    },
    official: { plain: { result: "Completed", ran: [] }, extension: refused },
  },

  "wrong result, keeping events": {
    arrange: completeWithBadQuote,
    async respool(stage) {
      await rewind(stage, { to: { activity: "B" }, keepEvents: true });
      expect(await stage.completed()).toEqual(["A", "B", "old approval", "Ship"]);
    },
  },

  "from the start": {
    arrange: failOnB,
    async respool(stage) {
      await rewind(stage, { to: "start" });
      expect(await stage.completed()).toEqual(["A", "B", "C"]);
      expect(await stage.ran()).toEqual(["A", "B", "C"]);
    },
  },

  "the same request twice": {
    arrange: failOnB,
    async respool({ api, id }) {
      const send = () => api.post(instance(id, "rewind"), { reason: "test" }, {}, { "Idempotency-Key": id });
      const replies = [...(await Promise.all([send(), send()])), await send()];
      const accepted = replies.filter(({ status }) => status < 300);
      expect(accepted).toContain(replies[2]);
      expect(new Set(accepted.map(({ body }) => body.id)).size).toBe(1);
      expect((await api.reaches(id, "Completed")).output).toEqual(["A", "B", "C"]);
      expect((await api.get("operations", { instanceId: id })).body.operations).toHaveLength(1);
    },
  },

  "two rewinds race": {
    async arrange(stage) {
      await failOnB(stage);
      await stage.rule("C", { wait: true });
    },
    async respool(stage) {
      const { api, id } = stage;
      const send = (reason: string) => api.post(instance(id, "rewind"), { reason }, { wait: 60 });
      const replies = await Promise.all([send("one"), send("another")]);
      expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
      await stage.peer.release(id, "C");
      await stage.completed();
      expect(await stage.ran()).toEqual(["B", "C"]);
    },
  },

  undo: {
    arrange: failOnB,
    async respool(stage) {
      const { api, peer, id } = stage;
      const seen = async () => {
        const { runtimeStatus, input, output, customStatus, createdTime } = (await peer.status(id))!;
        const history = (await peer.history(id)).map((event) => ({ ...event, OrchestrationInstance: null }));
        return { runtimeStatus, input, output, customStatus, createdTime, history };
      };
      const before = await seen();
      const operation = await api.rewind(id);
      await stage.completed();

      expect((await api.post(`operations/${operation.id}/undo`, {})).status).toBe(409);
      expect(await api.job(`operations/${operation.id}/undo`, { force: true })).toMatchObject({
        state: "succeeded",
      });
      expect(await seen()).toEqual(before);
      expect(await stage.ran()).toEqual(["B", "C"]);
    },
  },
};
