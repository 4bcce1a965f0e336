import { expect } from "vitest";
import { instance } from "../../support/api.js";
import type { Scene } from "../scene.js";

export const warning = (plan, code: string) => plan.warnings.find((each) => each.code === code)?.message;
export const refusal = ({ status, body }) => [status, body.error?.code];

const labelsOf = (id: string, steps: string[]) => steps.map((step) => `${id} ${step}`);

export function helpersOf(scene: Scene) {
  return {
    runs: (id: string, ...steps: string[]) => scene.runsOf(...labelsOf(id, steps)),
    running: (id: string, ...steps: string[]) => scene.begun(...labelsOf(id, steps)),
    post: (id: string, fields = {}, headers?) =>
      scene.api.post(instance(id, "rewind"), { reason: "test", ...fields }, {}, headers),
    operationsOf: async (id: string) =>
      (await scene.api.get("operations", { instanceId: id })).body.operations,

    async failed(name: string, id: string, input?: object) {
      expect((await scene.api.run(name, input, id)).runtimeStatus).toBe("Failed");
    },

    /** Rewinds, and expects the instance to complete. */
    async rewound(id: string, fields?: object) {
      const { plan, state } = await scene.api.rewind(id, fields);
      const status = await scene.api.ended(id);
      expect([state, status.runtimeStatus], JSON.stringify(status.output)).toEqual([
        "succeeded",
        "Completed",
      ]);
      return { plan, output: status.output };
    },
  };
}
