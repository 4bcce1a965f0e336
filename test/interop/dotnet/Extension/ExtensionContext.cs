using Microsoft.Azure.WebJobs.Extensions.DurableTask;
using Newtonsoft.Json.Linq;

namespace Peer;

sealed class ExtensionContext(IDurableOrchestrationContext context) : IContext
{
    public string InstanceId => context.InstanceId;
    public DateTime Now => context.CurrentUtcDateTime;
    public Guid NewGuid() => context.NewGuid();

    public Task<JToken?> CallActivity(string name, JObject input, Retry? retry) => retry is null
        ? context.CallActivityAsync<JToken?>(name, input)
        : context.CallActivityWithRetryAsync<JToken?>(name, OptionsOf(retry), input);

    public Task<JToken?> CallChild(string name, JObject input, Retry? retry, ChildOptions child) => retry is null
        ? context.CallSubOrchestratorAsync<JToken?>(name, child.Id, input)
        : context.CallSubOrchestratorWithRetryAsync<JToken?>(name, OptionsOf(retry), child.Id, input);

    public Task Timer(DateTime fireAt, CancellationToken cancel) => context.CreateTimer(fireAt, cancel);
    public Task<JToken?> WaitForEvent(string name) => context.WaitForExternalEvent<JToken?>(name);
    public void SetCustomStatus(JToken? status) => context.SetCustomStatus(status);
    public void ContinueAsNew(JObject input) => context.ContinueAsNew(input);
    public Task<JToken?> CallCounter(string key, string op, JToken? input) => context.CallEntityAsync<JToken?>(Counter(key), op, input);
    public void SignalCounter(string key, string op, JToken? input) => context.SignalEntity(Counter(key), op, input);

    public async Task<JToken?> WhileLocked(string[] keys, Func<Task<JToken?>> run)
    {
        using (await context.LockAsync([.. keys.Select(Counter)])) return await run();
    }

    public static EntityId Counter(string key) => new(nameof(Functions.Counter), key);
    static RetryOptions OptionsOf(Retry retry) => new(TimeSpan.FromMilliseconds(retry.IntervalMs), retry.Attempts);
}
