using System.Collections.Concurrent;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

namespace Peer;

/// <summary>What every scripted activity does: note the call, then follow the newest rule that fits it.</summary>
public static class Activities
{
    sealed class Rule(JObject fields)
    {
        public JObject Fields { get; } = fields;
        public TaskCompletionSource Released { get; } = new(TaskCreationOptions.RunContinuationsAsynchronously);
        public int UsesLeft { get; set; } = (int?)fields["times"] ?? int.MaxValue;

        public bool Names(string tag, string name) => Fields.Text("tag") == tag && Fields.Text("name") == name;

        public bool Fits(JToken? input) => Fields["input"] is not { } wanted || JToken.DeepEquals(wanted, input);
    }

    static readonly List<Rule> rules = [];
    static readonly ConcurrentQueue<JObject> calls = new();

    public static void AddRule(JObject fields)
    {
        lock (rules) rules.Add(new Rule(fields));
    }

    public static void Release(string tag, string name, JToken? input)
    {
        lock (rules)
        {
            foreach (var rule in rules.Where(rule => rule.Names(tag, name) && (input is null || rule.Fits(input))))
                rule.Released.TrySetResult();
        }
    }

    public static JObject[] Calls(string tag) => calls.Where(call => call.Text("tag") == tag).ToArray();

    public static async Task<JToken> Run(string name, string instanceId, JObject argument)
    {
        var (rule, input) = (await RuleFor(name, instanceId, argument), argument["input"]);
        if ((string?)(rule?["fail"] ?? (input as JObject)?["fail"]) is { } message) throw new InvalidOperationException(message);
        return rule?["result"] ?? (Json.IsNull(input) ? name : $"{name}({input!.ToString(Formatting.None)})");
    }

    /// <summary>Notes the call, and gives its rule once that no longer holds it.</summary>
    public static async Task<JObject?> RuleFor(string name, string instanceId, JObject argument)
    {
        var (tag, input) = (argument.Text("tag"), argument["input"]);
        var rule = TakeRule(tag, name, input);
        calls.Enqueue(new JObject { ["tag"] = tag, ["name"] = name, ["instanceId"] = instanceId, ["input"] = input });

        if ((bool?)rule?.Fields["wait"] == true) await rule.Released.Task;
        return rule?.Fields;
    }

    static Rule? TakeRule(string tag, string name, JToken? input)
    {
        lock (rules)
        {
            var rule = rules.LastOrDefault(rule => rule.UsesLeft > 0 && rule.Names(tag, name) && rule.Fits(input));
            if (rule is not null) rule.UsesLeft--;
            return rule;
        }
    }
}
