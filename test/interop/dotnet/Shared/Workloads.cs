using Newtonsoft.Json.Linq;

namespace Peer;

/// <summary>The benchmark's orchestrations. Their activity adds one, and nothing is interpreted or recorded.</summary>
public static class Workloads
{
    public static async Task<long> Chain(int steps, Func<long, Task<long>> increment)
    {
        long value = 0;
        for (var step = 0; step < steps; step++) value = await increment(value);
        return value;
    }

    public static async Task<long> FanOut(int width, Func<long, Task<long>> increment) =>
        (await Task.WhenAll(Enumerable.Range(0, width).Select(item => increment(item)).ToList())).Sum();

    /// <summary>Moves 1 from the first account to the second. Without the lock, updates would be lost.</summary>
    public static Task<JToken?> Transfer(IContext context, string[] accounts) => context.WhileLocked(accounts, async () =>
    {
        var balances = await Task.WhenAll(accounts.Select(key => context.CallCounter(key, "get", null)).ToList());
        await Task.WhenAll(
            context.CallCounter(accounts[0], "set", ((long?)balances[0] ?? 0) - 1),
            context.CallCounter(accounts[1], "set", ((long?)balances[1] ?? 0) + 1));
        return 1;
    });

    /// <summary>Reads a counter until it has reached a number, since a call can overtake a client's signals.</summary>
    public static async Task<long> Total(IContext context, JObject input)
    {
        long total;
        do total = (long?)await context.CallCounter(input.Text("key"), "get", null) ?? 0;
        while (total < (long)input["least"]!);
        return total;
    }
}
