using Newtonsoft.Json.Linq;

namespace Peer;

public sealed record Retry(int Attempts, int IntervalMs);

public sealed record ChildOptions(string? Id, string? Version, Dictionary<string, string>? Tags);

/// <summary>What a program asks of an orchestration context, so that one interpreter serves every .NET runtime.</summary>
public interface IContext
{
    string InstanceId { get; }
    DateTime Now { get; }
    Guid NewGuid();
    Task<JToken?> CallActivity(string name, JObject input, Retry? retry);
    Task<JToken?> CallChild(string name, JObject input, Retry? retry, ChildOptions child);
    Task Timer(DateTime fireAt, CancellationToken cancel);
    Task<JToken?> WaitForEvent(string name);
    void SetCustomStatus(JToken? status);
    void ContinueAsNew(JObject input);
    Task<JToken?> CallHttp(Uri uri) => throw new NotSupportedException("This peer makes no HTTP calls.");
    Task<JToken?> CallCounter(string key, string op, JToken? input) => throw new NotSupportedException("This peer has no entities.");
    void SignalCounter(string key, string op, JToken? input) => throw new NotSupportedException("This peer has no entities.");
    Task<JToken?> WhileLocked(string[] keys, Func<Task<JToken?>> run) => throw new NotSupportedException("This peer has no locks.");
}
