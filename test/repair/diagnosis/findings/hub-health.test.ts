import { expect, test } from "vitest";
import { activityQueues } from "../../../../lib/hub/names.js";
import { examine } from "../../../../lib/repair/diagnosis/findings/examine.js";
import { explainByHub } from "../../../../lib/repair/diagnosis/findings/hub-health.js";
import { activity, episode, longAgo, started } from "../histories.js";
import { cutoff, evidenceOf } from "../make-evidence.js";

const task = activity(0);
const lost = examine(evidenceOf(episode(started("a"), task)));

test.for([
  [task.name.toUpperCase(), "run", 1],
  [task.name, "write", 1],
  ["another", "run", 0],
] as const)(
  "a backlog of %s's %s queue gives %i reasons why the task is not lost",
  async ([name, step, reasons]) => {
    const visible = [{ id: "", body: "", insertedAt: new Date(longAgo), dequeueCount: 0 }];
    const queue = {
      name: activityQueues("Hub", name)[step],
      approximateMessages: 1,
      visible,
      unowned: false,
    };
    const hub = { control: [], bound: { hub: "Hub", queues: [queue] }, cutoff };
    expect(await explainByHub(lost, async () => hub)).toMatchObject([
      { finding: { kind: "lost-task" }, explainedBy: { length: reasons } },
    ]);
  },
);
