using Microsoft.Azure.WebJobs;
using Microsoft.Azure.WebJobs.Extensions.DurableTask;

namespace Peer;

/// <summary>
/// The functions of an app that runs outside the host. As in the Functions host, each takes its trigger as text
/// and hands it to the language worker.
/// </summary>
public static class WorkerFunctions
{
    public static ILanguageWorker Worker { get; set; } = null!;

    [FunctionName("Order")] public static Task<object?> Order([OrchestrationTrigger] string request) => Worker.Orchestrate("Order", request);
    [FunctionName("Child")] public static Task<object?> Child([OrchestrationTrigger] string request) => Worker.Orchestrate("Child", request);
    [FunctionName("Grandchild")] public static Task<object?> Grandchild([OrchestrationTrigger] string request) => Worker.Orchestrate("Grandchild", request);
    [FunctionName("Shipping")] public static Task<object?> Shipping([OrchestrationTrigger] string request) => Worker.Orchestrate("Shipping", request);
    [FunctionName("Cleanup")] public static Task<object?> Cleanup([OrchestrationTrigger] string request) => Worker.Orchestrate("Cleanup", request);

    [FunctionName("Counter")] public static Task<object?> Counter([EntityTrigger] string batch) => Worker.Operate("Counter", batch);

    [FunctionName("A")] public static Task<object?> A([ActivityTrigger] string input, string instanceId) => Worker.Act("A", instanceId, input);
    [FunctionName("B")] public static Task<object?> B([ActivityTrigger] string input, string instanceId) => Worker.Act("B", instanceId, input);
    [FunctionName("C")] public static Task<object?> C([ActivityTrigger] string input, string instanceId) => Worker.Act("C", instanceId, input);
    [FunctionName("D")] public static Task<object?> D([ActivityTrigger] string input, string instanceId) => Worker.Act("D", instanceId, input);
    [FunctionName("X")] public static Task<object?> X([ActivityTrigger] string input, string instanceId) => Worker.Act("X", instanceId, input);
    [FunctionName("Y")] public static Task<object?> Y([ActivityTrigger] string input, string instanceId) => Worker.Act("Y", instanceId, input);
    [FunctionName("Z")] public static Task<object?> Z([ActivityTrigger] string input, string instanceId) => Worker.Act("Z", instanceId, input);
    [FunctionName("Item")] public static Task<object?> Item([ActivityTrigger] string input, string instanceId) => Worker.Act("Item", instanceId, input);
    [FunctionName("Notify")] public static Task<object?> Notify([ActivityTrigger] string input, string instanceId) => Worker.Act("Notify", instanceId, input);
    [FunctionName("Fallback")] public static Task<object?> Fallback([ActivityTrigger] string input, string instanceId) => Worker.Act("Fallback", instanceId, input);
    [FunctionName("Refund")] public static Task<object?> Refund([ActivityTrigger] string input, string instanceId) => Worker.Act("Refund", instanceId, input);
    [FunctionName("Ship")] public static Task<object?> Ship([ActivityTrigger] string input, string instanceId) => Worker.Act("Ship", instanceId, input);
}
