using System.Reflection;
using System.Text.Json.Nodes;
using Microsoft.DurableTask;
using Microsoft.DurableTask.Worker;
using Microsoft.DurableTask.Worker.Grpc;
using Microsoft.DurableTask.Worker.Shims;
using Microsoft.Extensions.DependencyInjection;
using Newtonsoft.Json.Linq;

namespace Peer;

/// <summary>The isolated .NET worker's own runner, and its own way of reporting an activity's failure.</summary>
sealed class IsolatedWorker : ILanguageWorker
{
    static readonly Type SerializedFailure = typeof(TaskOrchestrationContextExtensionMethods).Assembly.GetType(
        "Microsoft.Azure.Functions.Worker.Extensions.DurableTask.Exceptions.DurableSerializationException", throwOnError: true)!;

    static readonly IServiceProvider Services = new ServiceCollection()
        .AddSingleton(new DurableTaskShimFactory(new DurableTaskWorkerOptions { EnableEntitySupport = true }))
        .BuildServiceProvider();

    public Task<object?> Orchestrate(string name, string request) =>
        Task.FromResult<object?>(GrpcOrchestrationRunner.LoadAndRun<JsonNode, JsonNode>(request, Interpret, Services));

    public async Task<object?> Operate(string name, string batch) => await GrpcEntityRunner.LoadAndRunAsync(batch, new IsolatedEntity());

    public async Task<object?> Act(string name, string instanceId, string input)
    {
        try
        {
            return await Activities.Run(name, instanceId, (JObject)Json.Parse(input)!);
        }
        catch (Exception error)
        {
            var failure = (Exception)Activator.CreateInstance(
                SerializedFailure, BindingFlags.Instance | BindingFlags.NonPublic, null, [error], null)!;
            throw new RpcException(failure.ToString(), failure.StackTrace);
        }
    }

    static async Task<JsonNode?> Interpret(TaskOrchestrationContext context, JsonNode? program) =>
        IsolatedContext.NodeOf(await new Interpreter(new IsolatedContext(context), (JObject)IsolatedContext.TokenOf(program)!).Run());
}
