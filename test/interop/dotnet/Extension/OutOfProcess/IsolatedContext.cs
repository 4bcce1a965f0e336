using System.Text.Json.Nodes;
using Microsoft.DurableTask;
using Microsoft.DurableTask.Entities;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

namespace Peer;

/// <summary>The isolated worker serializes with System.Text.Json, so values are converted on the way in and out.</summary>
sealed class IsolatedContext(TaskOrchestrationContext context) : IContext
{
    public string InstanceId => context.InstanceId;
    public DateTime Now => context.CurrentUtcDateTime;
    public Guid NewGuid() => context.NewGuid();

    public async Task<JToken?> CallActivity(string name, JObject input, Retry? retry) =>
        TokenOf(await context.CallActivityAsync<JsonNode?>(name, NodeOf(input), new TaskOptions(OptionsOf(retry))));

    public async Task<JToken?> CallChild(string name, JObject input, Retry? retry, ChildOptions child)
    {
        var options = new SubOrchestrationOptions(OptionsOf(retry), child.Id)
        {
            Version = child.Version is null ? (TaskVersion?)null : new TaskVersion(child.Version),
            Tags = child.Tags,
        };
        return TokenOf(await context.CallSubOrchestratorAsync<JsonNode?>(name, NodeOf(input), options));
    }

    public async Task<JToken?> CallHttp(Uri uri) =>
        (await context.CallHttpAsync(HttpMethod.Get, uri, content: null, retryOptions: null, asynchronousPatternEnabled: true)).Content;

    public Task Timer(DateTime fireAt, CancellationToken cancel) => context.CreateTimer(fireAt, cancel);
    public async Task<JToken?> WaitForEvent(string name) => TokenOf(await context.WaitForExternalEvent<JsonNode?>(name));
    public void SetCustomStatus(JToken? status) => context.SetCustomStatus(NodeOf(status));
    public void ContinueAsNew(JObject input) => context.ContinueAsNew(NodeOf(input));

    public async Task<JToken?> CallCounter(string key, string op, JToken? input) =>
        TokenOf(await context.Entities.CallEntityAsync<JsonNode?>(CounterId(key), op, NodeOf(input)));

    public void SignalCounter(string key, string op, JToken? input) => context.Entities.SignalEntityAsync(CounterId(key), op, NodeOf(input));

    public async Task<JToken?> WhileLocked(string[] keys, Func<Task<JToken?>> run)
    {
        await using (await context.Entities.LockEntitiesAsync(keys.Select(CounterId))) return await run();
    }

    public static EntityInstanceId CounterId(string key) => new(nameof(Counter), key);
    public static JsonNode? NodeOf(JToken? token) => token is null ? null : JsonNode.Parse(token.ToString(Formatting.None));
    public static JToken? TokenOf(JsonNode? node) => node is null ? null : Json.Parse(node.ToJsonString());

    static TaskRetryOptions? OptionsOf(Retry? retry) =>
        retry is null ? null : new(new RetryPolicy(retry.Attempts, TimeSpan.FromMilliseconds(retry.IntervalMs)));
}
