using DurableTask.Core;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

namespace Peer;

/// <summary>The Durable Task Framework and its Azure Storage provider, with nothing on top.</summary>
public sealed class PlainRuntime(Settings settings) : Runtime(settings)
{
    /// <summary>Answers to every name, so that nothing has to be registered.</summary>
    sealed class ByName<T>(Func<string, T> create) : INameVersionObjectManager<T>
    {
        public T GetObject(string name, string? version) => create(name);
        public void Add(ObjectCreator<T> creator) => throw new NotSupportedException();
    }

    TaskHubWorker? worker;

    TaskHubClient Client => field ??= new TaskHubClient(Provider);

    public override async Task StartWorker()
    {
        if (worker is not null) return;
        var orchestrations = new ByName<TaskOrchestration>(name => name switch
        {
            "Chain" => new Workload(Workloads.Chain),
            "FanOut" => new Workload(Workloads.FanOut),
            _ => new Interpreted(),
        });
        var activities = new ByName<TaskActivity>(name => name == "Increment" ? new Increment() : new Scripted(name));
        worker = new TaskHubWorker(NewProvider(Settings), orchestrations, activities, new Warnings())
        {
            ErrorPropagationMode = Settings.FailureDetails
                ? ErrorPropagationMode.UseFailureDetails
                : ErrorPropagationMode.SerializeExceptions,
        };
        await worker.StartAsync();
        worker.TaskOrchestrationDispatcher.IncludeDetails = true;
        worker.TaskOrchestrationDispatcher.IncludeParameters = Settings.StoreInputs;
        worker.TaskActivityDispatcher.IncludeDetails = true;
    }

    public override async Task StopWorker()
    {
        // Forced, as the Functions extension stops it: running activities are not waited for.
        if (worker is not null) await worker.StopAsync(isForced: true);
        worker = null;
    }

    public override Task Start(string name, string id, JToken? input) =>
        Client.CreateOrchestrationInstanceAsync(name, "", id, input);

    public override async Task<object?> Status(string id, bool showHistory) =>
        await Client.GetOrchestrationStateAsync(id) is not { } state ? null : new
        {
            name = state.Name,
            instanceId = state.OrchestrationInstance.InstanceId,
            runtimeStatus = state.OrchestrationStatus,
            createdTime = state.CreatedTime,
            lastUpdatedTime = state.LastUpdatedTime,
            input = ValueOf(state.Input),
            output = ValueOf(state.Output),
            customStatus = ValueOf(state.Status),
        };

    public override Task Raise(string id, string name, JToken? input) => Client.RaiseEventAsync(Current(id), name, input!);
    public override Task Terminate(string id, string reason) => Client.TerminateInstanceAsync(Current(id), reason);
    public override Task Suspend(string id, string reason) => Client.SuspendInstanceAsync(Current(id), reason);
    public override Task Resume(string id, string reason) => Client.ResumeInstanceAsync(Current(id), reason);
    public override Task Rewind(string id, string reason) => Provider.RewindTaskOrchestrationAsync(id, reason);
    public override async Task<int> Purge(string id) => (await Provider.PurgeInstanceHistoryAsync(id)).InstancesDeleted;

    static OrchestrationInstance Current(string id) => new() { InstanceId = id };

    /// <summary>Failures and reasons are stored as bare text, and everything else as JSON.</summary>
    static JToken? ValueOf(string? stored)
    {
        try
        {
            return stored is null ? null : Json.Parse(stored);
        }
        catch (JsonException)
        {
            return stored;
        }
    }
}
