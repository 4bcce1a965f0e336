// The peers' language (../peer/program.ts) as a JavaScript app. The same code runs on both runtimes.

const orchestrations = ["Order", "Child", "Grandchild", "Shipping", "Cleanup"];
const activities = ["A", "B", "C", "D", "X", "Y", "Z", "Item", "Notify", "Fallback", "Refund", "Ship"];

/** Only the official peer has rules. */
function act(name, { input }, { triggerMetadata: { rule } }) {
  const failure = rule?.fail ?? input?.fail;
  if (failure !== undefined) throw new Error(failure);
  return rule?.result ?? (input == null ? name : `${name}(${JSON.stringify(input)})`);
}

function operate(df, { df: entity }) {
  const { operationName: op } = entity;
  const [state, input] = [entity.getState(), entity.getInput()];
  if (op === "delete") return entity.destructOnExit();
  if (op === "get") return entity.return(state);
  // Here the official runtime does not lower the name's case, so "Counter" would reach another entity.
  if (op === "pass") entity.signalEntity(new df.EntityId("counter", input.to), "push", input.value);
  const pushed = () => [...(state ?? []), input];
  const next = { add: () => (state ?? 0) + input, set: () => input, pass: () => input.value };
  const value = (next[op] ?? pushed)();
  entity.setState(value);
  if (op === "fail") throw new Error(`<${input}>`);
  entity.return(op === "push" ? value.length : value);
}

/**
 * A generator cannot run two lists of steps side by side. So each branch of `all` and `fanOut` is one task, and
 * a branch of `race` is one task and then the steps that follow if it wins.
 */
function* interpret(df, { df: context, triggerMetadata }) {
  const { steps, input = null, tag = context.instanceId, generation = 0 } = context.getInput();
  let continued = false;

  function valueOf(value = null, scope) {
    if (value === "$guid") return context.newGuid(context.instanceId);
    const named = { $input: input, $generation: generation, $nowMs: +context.currentUtcDateTime, ...scope };
    return typeof value === "string" && value.startsWith("$") ? (named[value] ?? null) : value;
  }

  function holds(condition) {
    if ("changed" in condition) return triggerMetadata?.changes?.includes(`${tag}/${condition.changed}`);
    if ("clockBeforeMs" in condition) return +context.currentUtcDateTime < condition.clockBeforeMs;
    return generation < condition.generationBelow;
  }

  const items = (count, scope) => Array.from({ length: count }, (_, $item) => ({ ...scope, $item }));

  const counter = (key) => new df.EntityId("Counter", key);

  function taskOf(step, scope) {
    if ("counter" in step)
      return context.callEntity(counter(step.counter), step.op, valueOf(step.input, scope));
    if ("event" in step) return context.waitForExternalEvent(step.event);
    if ("timer" in step) return context.createTimer(new Date(+context.currentUtcDateTime + step.timer));
    if ("all" in step) return context.Task.all(step.all.map((each) => taskOf(each, scope)));
    if ("fanOut" in step)
      return context.Task.all(items(step.fanOut, scope).map((each) => taskOf(step.do, each)));
    const argument = { tag, steps: step.steps, input: valueOf(step.input, scope) };
    const retry = step.retry && new df.RetryOptions(step.retry.intervalMs ?? 1, step.retry.attempts);
    if ("call" in step)
      return retry
        ? context.callActivityWithRetry(step.call, retry, argument)
        : context.callActivity(step.call, argument);
    return retry
      ? context.callSubOrchestratorWithRetry(step.child, retry, argument, step.id, step.version)
      : context.callSubOrchestrator(step.child, argument, step.id, step.version);
  }

  function* sequence(pairs) {
    const values = [];
    for (const [step, scope] of pairs) {
      if (continued) break;
      values.push(yield* run(step, values.length > 0 ? { ...scope, $last: values.at(-1) } : scope));
    }
    return values;
  }

  function* race(branches, scope) {
    const tasks = branches.map((branch) => taskOf([branch].flat()[0], scope));
    const winner = tasks.indexOf(yield context.Task.any(tasks));
    for (const loser of tasks) if (!loser.isCompleted) loser.cancel?.();
    const { isFaulted, result = null } = tasks[winner];
    if (isFaulted) throw result;
    const branch = branches[winner];
    const value = Array.isArray(branch) ? [result, ...(yield* run(branch.slice(1), scope))] : result;
    return { winner, value };
  }

  function* attempt(step, scope) {
    try {
      return yield* run(step.try, scope);
    } catch (error) {
      const value = yield* run(step.catch, {
        ...scope,
        $error: error.message,
        $fault: /<.*?>/.exec(error.message)?.[0],
      });
      if (step.rethrow) throw error;
      return value;
    }
  }

  function* twice(task) {
    const value = yield task;
    if (!holds({ changed: "twice" })) yield context.Task.all([task]);
    return value;
  }

  function* locked(step, scope) {
    const lock = yield context.lock(step.lock.map(counter));
    try {
      return yield* run(step.do, scope);
    } finally {
      lock.release();
    }
  }

  function* perform(step, scope) {
    if (Array.isArray(step)) return yield* sequence(step.map((each) => [each, scope]));
    if ("repeat" in step) return yield* sequence(items(step.repeat, scope).map((each) => [step.do, each]));
    if ("race" in step) return yield* race(step.race, scope);
    if ("twice" in step) return yield* twice(taskOf(step.twice, scope));
    if ("try" in step) return yield* attempt(step, scope);
    if ("lock" in step) return yield* locked(step, scope);
    if ("signal" in step)
      return context.signalEntity(counter(step.signal), step.op, valueOf(step.input, scope));
    if ("if" in step) return yield* run(holds(step.if) ? step.then : step.else, scope);
    if ("value" in step) return valueOf(step.value, scope);
    if ("fail" in step) throw new Error(step.fail);
    if ("status" in step) return context.setCustomStatus(valueOf(step.status, scope));
    if ("http" in step) return (yield context.callHttp({ method: "GET", url: step.http })).content;
    if (!("continueAsNew" in step)) return yield taskOf(step, scope);
    continued = true;
    context.continueAsNew({
      tag,
      steps,
      input: valueOf(step.continueAsNew, scope),
      generation: generation + 1,
    });
  }

  function* run(step, scope) {
    return step === undefined ? null : ((yield* perform(step, scope)) ?? null);
  }

  return yield* run(steps, {});
}

export function registerInterpreter(df) {
  for (const name of orchestrations) df.app.orchestration(name, (context) => interpret(df, context));
  df.app.entity("Counter", (context) => operate(df, context));
  for (const name of activities)
    df.app.activity(name, { handler: (input, context) => act(name, input, context) });
}
