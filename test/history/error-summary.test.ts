import { expect, test } from "vitest";
import { errorSummary } from "../../lib/history/error-summary.js";

const advice = '". See the function execution logs for additional details.';
const unhandled = (name: string) => `Task '${name}' (#0) failed with an unhandled exception: `;

test.each([
  ["Error: The carrier is down.", "Error: The carrier is down."],
  ["Orchestrator function 'Order' failed: no such order", "Order: no such order"],
  [
    `Orchestrator function 'Order' failed: The orchestrator function 'Child' failed: "The activity function 'Ship' failed: "it's "down"${advice}${advice}`,
    `Ship: it's "down"`,
  ],
  [`Microsoft.DurableTask.TaskFailedException: ${unhandled("Child")}${unhandled("Ship")}down`, "Ship: down"],
  [
    `Orchestrator function 'Order' failed: Activity function 'Ship' failed:  two\nlines \n {"$type":"System.Exception"}`,
    "Ship: two\nlines",
  ],
  [
    "Orchestrator function 'Order' failed: Orchestrator function 'Child' failed: bad \n Message: bad, StackTrace: at",
    "Child: bad",
  ],
  [
    "Orchestrator function 'Order' failed: Could not pay: Activity function 'Pay' failed: declined",
    "Order: Could not pay: Activity function 'Pay' failed: declined",
  ],
])("%j reads %j", (text, summary) => expect(errorSummary(text)).toBe(summary));
