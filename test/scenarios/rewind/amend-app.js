// An order whose steps an operator has to put right. Each activity gives back what it was given.
import * as df from "respool";
import "respool/functions";
import { marks } from "../marks.js";

for (const name of ["charge", "label", "ship", "refund"]) {
  df.app.activity(name, {
    async handler({ id, value, gate }) {
      await marks.addRun(`${id} ${name}`);
      if (gate) await marks.pass(gate);
      if (name === "ship" && value === "nowhere") throw new RangeError("No such address.");
      return value;
    },
  });
}

const retry = new df.RetryOptions(1, 3);

df.app.orchestration("order", function* ({ df }) {
  const { address, gift, catches, byChild, gate } = df.getInput();
  const id = df.instanceId;
  const paid = gift
    ? yield df.createTimer(df.currentUtcDateTime)
    : yield df.callActivity("charge", { id, value: 12 });
  const label = yield df.callActivity("label", { id, value: address });
  try {
    const parcel = byChild
      ? yield df.callSubOrchestrator("delivery", { id, address }, `${id}-child`)
      : yield df.callActivityWithRetry("ship", retry, { id, value: address, gate });
    return { paid, label, parcel };
  } catch (error) {
    if (!catches) throw error;
    return yield df.callActivity("refund", { id, value: error.message });
  }
});

df.app.orchestration("delivery", function* ({ df }) {
  const { id, address } = df.getInput();
  return { shipped: yield df.callActivity("ship", { id, value: address }) };
});

df.app.orchestration("parcels", function* ({ df }) {
  const { instanceId: id } = df;
  const call = (n) => df.callSubOrchestrator("delivery", { id, address: "nowhere" }, `${id}-${n}`);
  return yield df.Task.all([1, 2].map(call));
});
