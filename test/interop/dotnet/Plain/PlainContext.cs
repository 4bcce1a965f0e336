using System.Security.Cryptography;
using System.Text;
using DurableTask.Core;
using Newtonsoft.Json.Linq;

namespace Peer;

/// <summary>The bare framework has no named events and no replayable GUIDs, so this adds them.</summary>
sealed class PlainContext(OrchestrationContext context) : IContext
{
    readonly List<(string Name, JToken? Input)> unclaimed = [];
    readonly List<(string Name, TaskCompletionSource<JToken?> Arrival)> awaited = [];
    int guidsMade;

    public JToken? CustomStatus { get; private set; }
    public string InstanceId => context.OrchestrationInstance.InstanceId;
    public DateTime Now => context.CurrentUtcDateTime;

    /// <summary>Made from what the extension makes its own from, so it changes when that one would.</summary>
    public Guid NewGuid() => new(SHA1.HashData(Encoding.UTF8.GetBytes($"{InstanceId}_{Now:o}_{guidsMade++}"))[..16]);

    public Task<JToken?> CallActivity(string name, JObject input, Retry? retry) => retry is null
        ? context.ScheduleTask<JToken?>(name, "", input)
        : context.ScheduleWithRetry<JToken?>(name, "", OptionsOf(retry), input);

    public Task<JToken?> CallChild(string name, JObject input, Retry? retry, ChildOptions child) => retry is null
        ? context.CreateSubOrchestrationInstance<JToken?>(name, "", child.Id, input)
        : context.CreateSubOrchestrationInstanceWithRetry<JToken?>(name, "", child.Id, OptionsOf(retry), input);

    public Task Timer(DateTime fireAt, CancellationToken cancel) => context.CreateTimer(fireAt, true, cancel);

    public Task<JToken?> WaitForEvent(string name)
    {
        var arrival = new TaskCompletionSource<JToken?>();
        var index = unclaimed.FindIndex(each => each.Name == name);
        if (index < 0)
        {
            awaited.Add((name, arrival));
            return arrival.Task;
        }
        arrival.SetResult(unclaimed[index].Input);
        unclaimed.RemoveAt(index);
        return arrival.Task;
    }

    public void Deliver(string name, JToken? input)
    {
        var index = awaited.FindIndex(each => each.Name == name);
        if (index < 0)
        {
            unclaimed.Add((name, input));
            return;
        }
        var arrival = awaited[index].Arrival;
        awaited.RemoveAt(index);
        arrival.SetResult(input);
    }

    public void SetCustomStatus(JToken? status) => CustomStatus = status;
    public void ContinueAsNew(JObject input) => context.ContinueAsNew(input);

    static RetryOptions OptionsOf(Retry retry) => new(TimeSpan.FromMilliseconds(retry.IntervalMs), retry.Attempts);
}
