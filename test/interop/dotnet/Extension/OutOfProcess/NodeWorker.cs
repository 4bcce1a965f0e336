using System.Collections.Concurrent;
using System.Diagnostics;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

namespace Peer;

/// <summary>Hands each invocation to javascript/worker.js, one JSON line each way. That process ends when this one does.</summary>
sealed class NodeWorker : ILanguageWorker
{
    readonly ConcurrentDictionary<long, TaskCompletionSource<JToken>> waiting = new();
    readonly TextWriter requests;
    long invocations;

    public NodeWorker(string[] command)
    {
        // The extension blocks a thread for each episode that it waits for.
        ThreadPool.SetMinThreads(100, 100);
        var start = new ProcessStartInfo(command[0], command[1..]) { RedirectStandardInput = true, RedirectStandardOutput = true };
        var process = Process.Start(start)!;
        requests = TextWriter.Synchronized(process.StandardInput);
        process.OutputDataReceived += (_, line) =>
        {
            var reply = Json.Parse(line.Data ?? throw new InvalidOperationException("The Node worker has ended."))!;
            if (waiting.TryRemove((long)reply["number"]!, out var invocation)) invocation.SetResult(reply);
        };
        process.BeginOutputReadLine();
    }

    // Off the orchestration's thread, which the extension blocks until the answer is there.
    public Task<object?> Orchestrate(string name, string request) => Task.Run(() =>
        Invoke(name, request, new { changes = Interpreter.Changes.Where(each => each.Value).Select(each => $"{each.Key.Tag}/{each.Key.Name}") }));

    public Task<object?> Operate(string name, string batch) => Task.Run(() => Invoke(name, batch, new { }));

    /// <summary>The rules are kept here, so the activity is told what its rule says.</summary>
    public async Task<object?> Act(string name, string instanceId, string input) =>
        await Invoke(name, input, new { instanceId, rule = await Activities.RuleFor(name, instanceId, (JObject)Json.Parse(input)!) });

    async Task<object?> Invoke(string name, string text, object metadata)
    {
        var number = Interlocked.Increment(ref invocations);
        var invocation = waiting[number] = new(TaskCreationOptions.RunContinuationsAsynchronously);
        requests.WriteLine(JsonConvert.SerializeObject(new { number, name, text, metadata }));
        var reply = await invocation.Task;
        if (reply["failure"] is { } failure) throw new RpcException(failure.Text("message"), (string?)failure["stack"]);
        // The host parses what the worker marks as JSON, and passes other values on as they are.
        var value = reply["value"] as JObject;
        return value?["json"] is { } json ? Json.Parse((string)json!) : (value?.Properties().Single().Value as JValue)?.Value;
    }
}
