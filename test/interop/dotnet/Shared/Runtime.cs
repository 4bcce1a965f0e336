using DurableTask.AzureStorage;
using DurableTask.Core;
using Newtonsoft.Json.Linq;

namespace Peer;

/// <summary>One official runtime on one hub: a worker that can be stopped, and a client that needs no worker.</summary>
public abstract class Runtime(Settings settings)
{
    protected Settings Settings { get; } = settings;

    /// <summary>The storage provider's own client. It never runs a worker.</summary>
    public AzureStorageOrchestrationService Provider { get; } = NewProvider(settings);

    public abstract Task StartWorker();
    public abstract Task StopWorker();
    public abstract Task Start(string name, string id, JToken? input);
    public abstract Task<object?> Status(string id, bool showHistory);
    public abstract Task Raise(string id, string name, JToken? input);
    public abstract Task Terminate(string id, string reason);
    public abstract Task Suspend(string id, string reason);
    public abstract Task Resume(string id, string reason);
    public abstract Task Rewind(string id, string reason);
    public abstract Task<int> Purge(string id);
    public virtual Task Signal(string key, string op, JToken? input) => throw new NotSupportedException("This peer has no entities.");
    public virtual Task<object?> Http(string method, string path, JToken? body) => throw new NotSupportedException("This peer has no routes.");

    /// <summary>The in-process Functions client cannot schedule a start, so both runtimes use this one.</summary>
    public Task Schedule(string name, string id, JToken? input, DateTime at) =>
        new TaskHubClient(Provider).CreateScheduledOrchestrationInstanceAsync(name, "", id, input, at);

    protected static AzureStorageOrchestrationService NewProvider(Settings settings) => new(new()
    {
        StorageAccountClientProvider = new StorageAccountClientProvider(settings.ConnectionString),
        TaskHubName = settings.Hub,
        WorkerId = $"peer-{Environment.ProcessId}",
        PartitionCount = settings.Partitions,
        UseTablePartitionManagement = settings.PartitionManager == "table",
        UseLegacyPartitionManagement = settings.PartitionManager == "legacyBlob",
        ExtendedSessionsEnabled = settings.ExtendedSessions,
        MaxQueuePollingInterval = TimeSpan.FromMilliseconds(settings.MaxPollingMs),
        AllowReplayingTerminalInstances = settings.AllowReplayingTerminalInstances,
        QueueClientMessageEncoding = settings.Base64Messages ? QueueClientMessageEncoding.Base64 : QueueClientMessageEncoding.UTF8,
        MaxConcurrentTaskActivityWorkItems = settings.MaxActivities,
        MaxConcurrentTaskOrchestrationWorkItems = settings.MaxOrchestrations,
        ControlQueueBufferThreshold = settings.ControlQueueBufferThreshold,
        LoggerFactory = new Warnings(),
    });
}
