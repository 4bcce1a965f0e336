using System.Collections.Concurrent;
using Newtonsoft.Json.Linq;

namespace Peer;

/// <summary>Runs the program that is an orchestration's input. The steps are described in program.ts.</summary>
public sealed class Interpreter(IContext context, JObject program)
{
    /// <summary>Read during replay, against the rules, because turning one stands for deploying new code.</summary>
    public static readonly ConcurrentDictionary<(string Tag, string Name), bool> Changes = new();

    readonly record struct Scope(JToken? Last, JToken? Item, string? Error, CancellationToken Cancel);

    readonly string tag = (string?)program["tag"] ?? context.InstanceId;
    readonly int generation = (int?)program["generation"] ?? 0;
    bool continuedAsNew;

    public Task<JToken?> Run() => Run(program["steps"], default);

    async Task<JToken?> Run(JToken? step, Scope scope)
    {
        if (step is null) return null;
        if (step is JArray steps) return await Sequence(steps.Select(each => (each, scope.Item)), scope);

        var kind = ((JObject)step).Properties().First().Name;
        switch (kind)
        {
            case "call":
                var argument = new JObject { ["tag"] = tag, ["input"] = Value(step["input"], scope) };
                return await context.CallActivity(step.Text("call"), argument, RetryOf(step));
            case "child":
                var child = ProgramOf(step["steps"], Value(step["input"], scope), 0);
                return await context.CallChild(step.Text("child"), child, RetryOf(step), step.ToObject<ChildOptions>()!);
            case "http":
                return await context.CallHttp(new Uri(step.Text("http")));
            case "all":
                return ArrayOf(await Task.WhenAll(step["all"]!.Select(each => Run(each, scope)).ToList()));
            case "fanOut":
                var items = Items(step["fanOut"]!).Select(item => Run(step["do"], scope with { Item = item }));
                return ArrayOf(await Task.WhenAll(items.ToList()));
            case "repeat":
                return await Sequence(Items(step["repeat"]!).Select(item => (step["do"]!, (JToken?)item)), scope);
            case "race":
                return await Race(step["race"]!, scope);
            case "try":
                return await Try(step, scope);
            case "if":
                return await Run(step[Holds(step["if"]!) ? "then" : "else"], scope);
            case "timer":
                await context.Timer(context.Now.AddMilliseconds((double)step["timer"]!), scope.Cancel);
                return null;
            case "event":
                return await context.WaitForEvent(step.Text("event"));
            case "status":
                context.SetCustomStatus(Value(step["status"], scope));
                return null;
            case "continueAsNew":
                context.ContinueAsNew(ProgramOf(program["steps"], Value(step["continueAsNew"], scope), generation + 1));
                continuedAsNew = true;
                return null;
            case "counter":
                return await context.CallCounter(step.Text("counter"), step.Text("op"), Value(step["input"], scope));
            case "signal":
                context.SignalCounter(step.Text("signal"), step.Text("op"), Value(step["input"], scope));
                return null;
            case "lock":
                return await context.WhileLocked(step["lock"]!.ToObject<string[]>()!, () => Run(step["do"], scope));
            case "value":
                return Value(step["value"], scope);
            case "fail":
                throw new InvalidOperationException(step.Text("fail"));
            default:
                throw new NotSupportedException($"A step's first key names its kind, and \"{kind}\" is none.");
        }
    }

    async Task<JToken?> Sequence(IEnumerable<(JToken Step, JToken? Item)> steps, Scope scope)
    {
        var values = new List<JToken?>();
        foreach (var (step, item) in steps.TakeWhile(_ => !continuedAsNew))
        {
            scope = scope with { Last = await Run(step, scope with { Item = item }) };
            values.Add(scope.Last);
        }
        return ArrayOf(values);
    }

    async Task<JToken?> Race(JToken steps, Scope scope)
    {
        using var losers = CancellationTokenSource.CreateLinkedTokenSource(scope.Cancel);
        var runners = steps.Select(each => Run(each, scope with { Cancel = losers.Token })).ToList();
        var winner = await Task.WhenAny(runners);
        losers.Cancel();
        return new JObject { ["winner"] = runners.IndexOf(winner), ["value"] = await winner };
    }

    async Task<JToken?> Try(JToken step, Scope scope)
    {
        try
        {
            return await Run(step["try"], scope);
        }
        catch (Exception error) when (error is not OperationCanceledException)
        {
            var value = await Run(step["catch"], scope with { Error = error.Message });
            if ((bool?)step["rethrow"] == true) throw;
            return value;
        }
    }

    bool Holds(JToken condition)
    {
        if (condition["changed"] is not null) return Changes.GetValueOrDefault((tag, condition.Text("changed")));
        if (condition["clockBeforeMs"] is { } time) return context.Now < DateTime.UnixEpoch.AddMilliseconds((long)time);
        return generation < (int)condition["generationBelow"]!;
    }

    JToken? Value(JToken? value, Scope scope) => (value as JValue)?.Value switch
    {
        "$input" => program["input"],
        "$last" => scope.Last,
        "$item" => scope.Item,
        "$error" => scope.Error,
        "$generation" => generation,
        "$guid" => context.NewGuid().ToString(),
        "$nowMs" => new DateTimeOffset(context.Now).ToUnixTimeMilliseconds(),
        _ => value,
    };

    JObject ProgramOf(JToken? steps, JToken? input, int generation) =>
        new() { ["tag"] = tag, ["steps"] = steps, ["input"] = input, ["generation"] = generation };

    static Retry? RetryOf(JToken step) => step["retry"] is { } retry
        ? new Retry((int)retry["attempts"]!, (int?)retry["intervalMs"] ?? 1)
        : null;

    static IEnumerable<JToken> Items(JToken count) => Enumerable.Range(0, (int)count).Select(item => (JToken)item);

    static JArray ArrayOf(IEnumerable<JToken?> values) => new(values.Select(value => value ?? JValue.CreateNull()));
}
