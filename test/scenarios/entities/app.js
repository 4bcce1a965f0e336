// Entities and locks, as a user of `durable-functions` would have written them.
import * as df from "respool";
import "respool/functions";
import { marks } from "../marks.js";

const counter = (key) => new df.EntityId("Counter", key);

df.app.entity("Counter", async (context) => {
  const { operationName, entityKey } = context.df;
  const input = context.df.getInput();
  const value = context.df.getState(() => 0);
  if (operationName === "add") context.df.setState(value + input);
  else if (operationName === "set") context.df.setState(input);
  else if (operationName === "get") context.df.return(value);
  else if (operationName === "delete") context.df.destructOnExit();
  else if (operationName === "pass") context.df.signalEntity(counter(input.to), "set", input.value);
  else if (operationName === "slow") {
    await marks.addRun(entityKey);
    await marks.pass(input);
    context.df.setState(value + 1);
  } else if (operationName === "flaky") {
    context.df.setState(value + 1);
    if ((await marks.addRun(entityKey)) <= input) throw new RangeError("not yet");
  }
});

df.app.entity("List", {
  handler: ({ df }) => df.setState([...df.getState(() => []), df.getInput()]),
});

df.app.activity("step", {
  async handler({ label, fails = 0, gate }) {
    const runs = await marks.addRun(label);
    if (gate) await marks.pass(gate);
    if (runs <= fails) throw new Error(`${label} failed`);
  },
});

/** A step is a call, a signal, an activity, a wait for an event, or a lock around more steps. */
function* run(df, steps) {
  const results = [];
  for (const { call, signal, key, input, activity, event, lock, inside, holds } of steps) {
    if (call) results.push(yield df.callEntity(counter(key), call, input));
    else if (signal) df.signalEntity(counter(key), signal, input);
    else if (activity) yield df.callActivity("step", activity);
    else if (event) {
      df.setCustomStatus(event);
      yield df.waitForExternalEvent(event);
    } else {
      const held = yield df.lock(lock.map(counter));
      try {
        results.push(...(yield* run(df, inside)));
      } finally {
        if (!holds) held.release();
      }
    }
  }
  return results;
}

df.app.orchestration("steps", function* (context) {
  return yield* run(context.df, context.df.getInput());
});

df.app.orchestration("transfer", function* ({ df }) {
  const { from, to, throws } = df.getInput();
  yield df.lock(counter(from), counter(to));
  const [has, gets] = yield df.Task.all([from, to].map((key) => df.callEntity(counter(key), "get")));
  if (throws) throw new Error("changed my mind");
  yield df.callEntity(counter(from), "set", has - 7);
  yield df.callEntity(counter(to), "set", gets + 7);
});

// Three to a generation.
df.app.orchestration("lists", function* ({ df }) {
  const { key, from, to } = df.getInput();
  for (let n = from; n < from + 3; n++) df.signalEntity({ name: "List", key }, "push", n);
  if (from + 3 < to) df.continueAsNew({ key, from: from + 3, to });
});

df.app.client.http("callClient", {
  route: "client/{method}",
  authLevel: "function",
  handler: async (request, client) => ({
    jsonBody: { result: await client[request.params.method](...(await request.json())) },
  }),
});
