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
}
