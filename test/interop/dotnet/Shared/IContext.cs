using Newtonsoft.Json.Linq;

namespace Peer;

public sealed record Retry(int Attempts, int IntervalMs);

/// <summary>What a program asks of an orchestration context, so that one interpreter serves both runtimes.</summary>
public interface IContext
{
    string InstanceId { get; }
    DateTime Now { get; }
    Guid NewGuid();
    Task<JToken?> CallActivity(string name, JObject input, Retry? retry);
    Task<JToken?> CallChild(string name, string? instanceId, JObject input, Retry? retry);
    Task Timer(DateTime fireAt, CancellationToken cancel);
    Task<JToken?> WaitForEvent(string name);
    void SetCustomStatus(JToken? status);
    void ContinueAsNew(JObject input);
    Task<JToken?> AddToCounter(string key, int amount);
    Task<IDisposable> LockCounter(string key);
}
