import type { Failure, TaskScheduled } from "../../history/events.js";
import { failedEvent, plainFailure } from "../../history/failures.js";
import type { TaskHub } from "../../hub/hub.js";
import { activityQueues } from "../../hub/names.js";
import type { Message } from "../../hub/queues/messages.js";
import { limits } from "../../storage/limits.js";
import { JsonText } from "../../util/json.js";
import { runActivity, type ActivityRun, type ActivityTools } from "../activities/activities.js";
import { BindingError, type ActivityBindings } from "./activity-bindings.js";
import { bindingData } from "./binding-data.js";
import { bindingMessage } from "./binding-messages.js";
import { outputValues, type OutputValue } from "./output-values.js";
import type { OutputWriter, PendingResult } from "./output-writer.js";

/** Takes an activity with bindings to its own function, and runs it there. */
export class BoundActivities {
  constructor(
    private readonly hub: TaskHub,
    private readonly tools: ActivityTools,
    readonly writer: OutputWriter,
  ) {}

  /** Sends the call to the activity's own queue. Gives a failure instead if its input cannot fill the bindings. */
  async forward(
    bindings: ActivityBindings,
    message: Message,
    task: TaskScheduled,
  ): Promise<Failure | undefined> {
    const { activity, signature, inputs } = bindings;
    const { queues, bindingQueues, name, runtime } = this.hub;
    try {
      const data = bindingData(bindings, inputs, { instanceId: message.instanceId, input: task.input });
      const around = (call: unknown): string =>
        bindingMessage(data, { step: "run", activity, signature, message: call });
      const call = await queues.textOf(message, limits.messageBytes - Buffer.byteLength(around(null)));
      await bindingQueues.send(activityQueues(name, activity).run, activity, around(new JsonText(call)));
      return undefined;
    } catch (error) {
      if (!(error instanceof BindingError)) throw error;
      const failure = plainFailure(error.name, error.message);
      return failedEvent("TaskFailed", task.taskId, failure, runtime.now().toISOString());
    }
  }

  /** Gives the result, or, if there are outputs to write first, the blob in which it waits. */
  async run(
    bindings: ActivityBindings,
    run: ActivityRun,
  ): Promise<PendingResult["event"] | { blob: string }> {
    const { instanceId, task } = run;
    let outputs: OutputValue[] = [];
    let data = {};
    const event = await runActivity(this.tools, run, (context, returned) => {
      outputs = outputValues(bindings, context.extraOutputs, returned);
      // The host fills the expressions only of outputs that were set.
      const set = bindings.outputs.filter(({ options }) => outputs.some(({ name }) => name === options.name));
      data = bindingData(bindings, set, { instanceId, input: task.input });
    });
    if (event.type !== "TaskCompleted" || outputs.length === 0) return event;
    return { blob: await this.writer.send(bindings, instanceId, data, { event, outputs }) };
  }
}
