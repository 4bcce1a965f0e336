import { setTimeout } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { startApp } from "../../lib/app/current.js";

vi.mock("node:timers/promises", () => ({ setTimeout: vi.fn(() => Promise.resolve()) }));
vi.mock("../../lib/app/app.js", () => ({
  App: class {
    readonly settings = { warnings: [] };
    prepare = (): Promise<void> => new Promise(() => undefined);
  },
}));

test("storage that never answers takes at most a third of Flex Consumption's 30 seconds to start", async () => {
  await startApp();
  expect(vi.mocked(setTimeout).mock.lastCall?.[0]).toBeLessThanOrEqual(10_000);
});
