using Microsoft.Azure.WebJobs;
using Microsoft.Azure.WebJobs.Extensions.DurableTask;
using Newtonsoft.Json.Linq;
using Activity = Microsoft.Azure.WebJobs.Extensions.DurableTask.IDurableActivityContext;
using Orchestration = Microsoft.Azure.WebJobs.Extensions.DurableTask.IDurableOrchestrationContext;

namespace Peer;

/// <summary>A function needs a method of its own, so these are the names that program.ts allows.</summary>
public static class Functions
{
    [FunctionName("Order")] public static Task<JToken?> Order([OrchestrationTrigger] Orchestration context) => Interpret(context);
    [FunctionName("Child")] public static Task<JToken?> Child([OrchestrationTrigger] Orchestration context) => Interpret(context);
    [FunctionName("Grandchild")] public static Task<JToken?> Grandchild([OrchestrationTrigger] Orchestration context) => Interpret(context);
    [FunctionName("Shipping")] public static Task<JToken?> Shipping([OrchestrationTrigger] Orchestration context) => Interpret(context);
    [FunctionName("Cleanup")] public static Task<JToken?> Cleanup([OrchestrationTrigger] Orchestration context) => Interpret(context);

    [FunctionName("A")] public static Task<JToken> A([ActivityTrigger] Activity context) => Act("A", context);
    [FunctionName("B")] public static Task<JToken> B([ActivityTrigger] Activity context) => Act("B", context);
    [FunctionName("C")] public static Task<JToken> C([ActivityTrigger] Activity context) => Act("C", context);
    [FunctionName("D")] public static Task<JToken> D([ActivityTrigger] Activity context) => Act("D", context);
    [FunctionName("X")] public static Task<JToken> X([ActivityTrigger] Activity context) => Act("X", context);
    [FunctionName("Y")] public static Task<JToken> Y([ActivityTrigger] Activity context) => Act("Y", context);
    [FunctionName("Z")] public static Task<JToken> Z([ActivityTrigger] Activity context) => Act("Z", context);
    [FunctionName("Item")] public static Task<JToken> Item([ActivityTrigger] Activity context) => Act("Item", context);
    [FunctionName("Notify")] public static Task<JToken> Notify([ActivityTrigger] Activity context) => Act("Notify", context);
    [FunctionName("Fallback")] public static Task<JToken> Fallback([ActivityTrigger] Activity context) => Act("Fallback", context);
    [FunctionName("Refund")] public static Task<JToken> Refund([ActivityTrigger] Activity context) => Act("Refund", context);
    [FunctionName("Ship")] public static Task<JToken> Ship([ActivityTrigger] Activity context) => Act("Ship", context);

    [FunctionName("Chain")]
    public static Task<long> Chain([OrchestrationTrigger] Orchestration context) =>
        Workloads.Chain(context.GetInput<int>(), value => context.CallActivityAsync<long>("Increment", value));

    [FunctionName("FanOut")]
    public static Task<long> FanOut([OrchestrationTrigger] Orchestration context) =>
        Workloads.FanOut(context.GetInput<int>(), value => context.CallActivityAsync<long>("Increment", value));

    [FunctionName("Transfer")]
    public static Task<JToken?> Transfer([OrchestrationTrigger] Orchestration context) =>
        Workloads.Transfer(new ExtensionContext(context), context.GetInput<string[]>());

    [FunctionName("Total")]
    public static Task<long> Total([OrchestrationTrigger] Orchestration context) =>
        Workloads.Total(new ExtensionContext(context), context.GetInput<JObject>());

    [FunctionName("Increment")]
    public static long Increment([ActivityTrigger] long value) => value + 1;

    [FunctionName("Counter")]
    public static void Counter([EntityTrigger] IDurableEntityContext context)
    {
        if (Peer.Counter.Run(new ExtensionOperation(context)) is { } result) context.Return(result);
    }

    static Task<JToken?> Interpret(Orchestration context) =>
        new Interpreter(new ExtensionContext(context), context.GetInput<JObject>()).Run();

    static Task<JToken> Act(string name, Activity context) =>
        Activities.Run(name, context.InstanceId, context.GetInput<JObject>());
}

/// <summary>Runs each message as a call of the activity "Queued", with its text for a tag and its dequeue count for input.</summary>
public static class QueueFunction
{
    [FunctionName("Queued")]
    public static Task Queued([QueueTrigger("%TriggerQueue%")] string text, long dequeueCount) =>
        Activities.Run("Queued", "", new JObject { ["tag"] = text, ["input"] = dequeueCount });
}
