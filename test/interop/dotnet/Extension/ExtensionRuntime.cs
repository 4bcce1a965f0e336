using System.Text;
using Microsoft.Azure.WebJobs;
using Microsoft.Azure.WebJobs.Extensions.DurableTask;
using Microsoft.Azure.WebJobs.Extensions.DurableTask.ContextImplementations;
using Microsoft.Azure.WebJobs.Extensions.DurableTask.Options;
using Microsoft.Azure.WebJobs.Host.Config;
using Microsoft.Extensions.Configuration;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;
using Newtonsoft.Json.Linq;

namespace Peer;

/// <summary>The Durable Functions extension in a WebJobs host. FUNCTIONS_WORKER_RUNTIME chooses its mode.</summary>
public sealed class ExtensionRuntime : Runtime
{
    sealed class Types(params Type[] types) : ITypeLocator
    {
        public IReadOnlyList<Type> GetTypes() => types;
    }

#pragma warning disable CS0618 // Marked obsolete to say that it is meant for the Functions host.
    /// <summary>The extension matches routes below this address. Nothing listens there.</summary>
    sealed class Webhook : IWebHookProvider
    {
        public const string Root = "http://127.0.0.1/runtime/webhooks/durabletask";
        public Uri GetUrl(IExtensionConfigProvider extension) => new(Root);
    }

    static void AddWebhook(IServiceCollection services) => services.AddSingleton<IWebHookProvider, Webhook>();
#pragma warning restore CS0618

    readonly Type functions;
    readonly IDurableClient client;
    IHost? worker;

    public ExtensionRuntime(Settings settings, Type functions) : base(settings)
    {
        this.functions = functions;
        // From a host that is never started, so that the client outlives any worker.
        client = NewHost().Services.GetRequiredService<IDurableClientFactory>()
            .CreateClient(new DurableClientOptions { TaskHub = settings.Hub, IsExternalClient = true });
    }

    public override async Task StartWorker()
    {
        if (worker is not null) return;
        worker = NewHost();
        await worker.StartAsync();
    }

    public override async Task StopWorker()
    {
        if (worker is not null) await worker.StopAsync();
        worker?.Dispose();
        worker = null;
    }

    public override Task Start(string name, string id, JToken? input) => client.StartNewAsync(name, id, input);

    public override async Task<object?> Status(string id, bool showHistory) =>
        await client.GetStatusAsync(id, showHistory, showHistoryOutput: showHistory) is not { } status ? null : new
        {
            name = status.Name,
            instanceId = status.InstanceId,
            runtimeStatus = status.RuntimeStatus,
            createdTime = status.CreatedTime,
            lastUpdatedTime = status.LastUpdatedTime,
            input = status.Input,
            output = status.Output,
            customStatus = status.CustomStatus,
            historyEvents = status.History,
        };

    public override Task Raise(string id, string name, JToken? input) => client.RaiseEventAsync(id, name, input);
    public override Task Terminate(string id, string reason) => client.TerminateAsync(id, reason);
    public override Task Suspend(string id, string reason) => client.SuspendAsync(id, reason);
    public override Task Resume(string id, string reason) => client.ResumeAsync(id, reason);
#pragma warning disable CS0618 // Marked obsolete to say that it is in preview.
    public override Task Rewind(string id, string reason) => client.RewindAsync(id, reason);
#pragma warning restore CS0618
    public override async Task<int> Purge(string id) => (await client.PurgeInstanceHistoryAsync(id)).InstancesDeleted;
    public override Task Signal(string key, string op, JToken? input) => client.SignalEntityAsync(ExtensionContext.Counter(key), op, input);

    /// <summary>Hands a request to the running worker's extension, as the Functions host does.</summary>
    public override async Task<object?> Http(string method, string path, JToken? body)
    {
        var extension = worker!.Services.GetServices<IExtensionConfigProvider>().OfType<IAsyncConverter<HttpRequestMessage, HttpResponseMessage>>().Single();
        using var request = new HttpRequestMessage(new HttpMethod(method), $"{Webhook.Root}/{path}");
        if (body is not null) request.Content = new StringContent(body.ToString(Newtonsoft.Json.Formatting.None), Encoding.UTF8, "application/json");
        using var reply = await extension.ConvertAsync(request, CancellationToken.None);
        return new { status = (int)reply.StatusCode, body = Json.Parse(await reply.Content.ReadAsStringAsync()) };
    }

    IHost NewHost() => new HostBuilder()
        .ConfigureAppConfiguration(configuration => configuration.AddInMemoryCollection(new Dictionary<string, string?>
        {
            ["AzureWebJobsStorage"] = Settings.ConnectionString,
            ["FUNCTIONS_WORKER_RUNTIME"] = Environment.GetEnvironmentVariable("FUNCTIONS_WORKER_RUNTIME"),
            ["TriggerQueue"] = Settings.QueueTrigger?.Queue,
        }))
        .ConfigureLogging(logging => logging.AddProvider(new Warnings()))
        .ConfigureWebJobs(jobs =>
        {
            jobs.AddDurableTask(Configure);
            if (Settings.QueueTrigger is not { } trigger) return;
            jobs.AddAzureStorageQueues(queues =>
            {
                queues.MaxDequeueCount = trigger.MaxDequeueCount;
                queues.MaxPollingInterval = TimeSpan.FromMilliseconds(Settings.MaxPollingMs);
            });
        })
        .ConfigureServices(services => services.AddSingleton<ITypeLocator>(new Types(functions)))
        .ConfigureServices(AddWebhook)
        .Build();

    void Configure(DurableTaskOptions options)
    {
        options.HubName = Settings.Hub;
        // By default the worker puts back any instance whose version is newer than the app's.
        options.VersionMatchStrategy = DurableTask.Core.Settings.VersioningSettings.VersionMatchStrategy.None;
        options.LocalRpcEndpointEnabled = false;
        options.ExtendedSessionsEnabled = Settings.ExtendedSessions;
        options.StoreInputsInOrchestrationHistory = Settings.StoreInputs;
        options.MaxConcurrentActivityFunctions = Settings.MaxActivities;
        options.MaxConcurrentOrchestratorFunctions = Settings.MaxOrchestrations;

        var storage = options.StorageProvider;
        storage["partitionCount"] = Settings.Partitions;
        storage["useTablePartitionManagement"] = Settings.PartitionManager == "table";
        storage["useLegacyPartitionManagement"] = Settings.PartitionManager == "legacyBlob";
        storage["maxQueuePollingInterval"] = TimeSpan.FromMilliseconds(Settings.MaxPollingMs);
        storage["allowReplayingTerminalInstances"] = Settings.AllowReplayingTerminalInstances;
        storage["queueClientMessageEncoding"] = Settings.Base64Messages ? "Base64" : "UTF8";
        storage["controlQueueBufferThreshold"] = Settings.ControlQueueBufferThreshold;
    }
}
