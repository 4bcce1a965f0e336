// Only compiled, never run.
import { app, type HttpHandler } from "@azure/functions";
import * as df from "respool";
import type {
  ActivityHandler,
  DurableClient,
  OrchestrationContext,
  OrchestrationHandler,
  Task,
} from "respool";

const handler: ActivityHandler = (amount: number): string => `paid ${amount}`;
const charge: df.RegisteredActivity = df.app.activity("charge", { handler });

const order: OrchestrationHandler = function* (context: OrchestrationContext) {
  const retry: df.RetryOptions = new df.RetryOptions(1000, 3);
  const tasks: Task[] = [charge(1).withRetry(retry), context.df.callActivity("charge", 2)];
  try {
    return yield context.df.Task.all(tasks);
  } catch (error) {
    return error instanceof df.TaskFailedError && error.failureDetails.errorType;
  }
};
df.app.orchestration("order", { handler: order });

const start: HttpHandler = async (request, context) => {
  const client: DurableClient = df.getClient(context);
  const [failed] = await client.getStatusBy({ runtimeStatus: [df.OrchestrationRuntimeStatus.Failed] });
  // @ts-expect-error The types are real ones: this call needs a reason.
  await client.terminate(failed.instanceId);
  return client.createCheckStatusResponse(request, await client.startNew("order"));
};
app.http("start", { handler: start, extraInputs: [df.input.durableClient()] });

df.app.client.timer("nightly", {
  schedule: "0 0 0 * * *",
  handler: (timer, client) => client.startNew("order", { input: timer.isPastDue }),
});

df.app.scanDriver<{ keys: string[] }>("audit", {
  segment: (rows, step) => step.defer({ keys: rows.map((row: df.ScanRow) => row.rowKey) }),
  followUp: ({ keys }, step) => step.emit(keys.length),
});
