using DurableTask.Core;
using Newtonsoft.Json.Linq;

namespace Peer;

sealed class Interpreted : TaskOrchestration<JToken?, JObject, JToken?, JToken?>
{
    PlainContext? running;

    public override Task<JToken?> RunTask(OrchestrationContext context, JObject program)
    {
        running = new PlainContext(context);
        return new Interpreter(running, program).Run();
    }

    public override void OnEvent(OrchestrationContext context, string name, JToken? input) => running?.Deliver(name, input);

    public override JToken? OnGetStatus() => running?.CustomStatus;
}

sealed class Scripted(string name) : AsyncTaskActivity<JObject, JToken>
{
    protected override Task<JToken> ExecuteAsync(TaskContext context, JObject argument) =>
        Activities.Run(name, context.OrchestrationInstance.InstanceId, argument);
}

sealed class Workload(Func<int, Func<long, Task<long>>, Task<long>> run) : TaskOrchestration<long, int>
{
    public override Task<long> RunTask(OrchestrationContext context, int size) =>
        run(size, value => context.ScheduleTask<long>("Increment", "", value));
}

sealed class Increment : TaskActivity<long, long>
{
    protected override long Execute(TaskContext context, long value) => value + 1;
}
