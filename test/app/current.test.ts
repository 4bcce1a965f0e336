import { setTimeout } from "node:timers/promises";
import { afterAll, expect, test, vi } from "vitest";

vi.mock("node:timers/promises", () => ({ setTimeout: vi.fn(() => Promise.resolve()) }));
vi.mock("../../lib/app/app.js", () => ({
  App: class {
    readonly settings = { warnings: [] };
    prepare = (): Promise<void> => new Promise(() => undefined);
  },
}));

afterAll(() => void vi.resetModules());

test("storage that never answers takes at most a third of Flex Consumption's 30 seconds to start", async () => {
  // Test files share their modules, so an earlier file may have loaded this one without the mocks.
  vi.resetModules();
  const { startApp } = await import("../../lib/app/current.js");
  await startApp();
  expect(vi.mocked(setTimeout).mock.lastCall?.[0]).toBeLessThanOrEqual(10_000);
});
