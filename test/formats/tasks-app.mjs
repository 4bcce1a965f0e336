// tasks-1.json holds instances of this code, so it may grow, but what is here must not change.
import * as df from "respool";

// A stack would put the recording machine's paths into the recording.
Error.stackTraceLimit = 0;

for (const name of ["work", "afterEarly", "afterLate"]) {
  df.app.activity(name, {
    handler(label) {
      console.log(`ran: ${label}`);
      return label;
    },
  });
}

const work = ({ df }, step) => df.callActivity("work", `${df.instanceId} ${step}`);

df.app.orchestration("twice", function* (context) {
  const task = work(context, "only");
  return [yield context.df.Task.all([task]), yield context.df.Task.all([task])];
});

df.app.orchestration("shared", function* (context) {
  const task = work(context, "only");
  const [first, second] = [context.df.Task.all([task]), context.df.Task.all([task])];
  return [yield first, yield second];
});

df.app.orchestration("decided", function* (context) {
  const task = work(context, "only");
  yield task;
  return (yield context.df.Task.any([task, context.df.waitForExternalEvent("never")])).result;
});

/** With an input, it then waits for the event of that name, and races the same two again. */
df.app.orchestration("race", function* (context) {
  const [early, late] = [work(context, "early"), work(context, "late")];
  const race = () => context.df.Task.any([early, late]);
  yield early;
  const winners = [(yield race()) === early ? "afterEarly" : "afterLate"];
  yield context.df.callActivity(winners[0], `${context.df.instanceId} ${winners[0]}`);
  if (!context.df.getInput()) return winners;
  yield context.df.waitForExternalEvent(context.df.getInput());
  return [...winners, (yield race()) === early ? "afterEarly" : "afterLate"];
});

df.app.orchestration("votes", function* (context) {
  const three = () => context.df.Task.all([1, 2, 3].map(() => context.df.waitForExternalEvent("vote")));
  return [yield three(), yield three()];
});

df.app.orchestration("empty", function* (context) {
  return [yield work(context, "only"), yield context.df.Task.all([])];
});
