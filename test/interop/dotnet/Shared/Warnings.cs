using System.Collections.Concurrent;
using Microsoft.Extensions.Logging;

namespace Peer;

/// <summary>Keeps the runtime's latest warnings and errors, which say why it dropped or put back a message.</summary>
public sealed class Warnings : ILoggerFactory, ILoggerProvider, ILogger
{
    const int MostKept = 2000;
    const int LongestKept = 2000;
    static readonly ConcurrentQueue<string> lines = new();

    public static string[] Latest => lines.ToArray();

    public bool IsEnabled(LogLevel level) => level >= LogLevel.Warning;

    public void Log<T>(LogLevel level, EventId id, T state, Exception? error, Func<T, Exception?, string> format)
    {
        if (!IsEnabled(level)) return;
        var line = $"{level} {id.Name}: {format(state, error)} {error?.Message}";
        lines.Enqueue(line[..Math.Min(line.Length, LongestKept)]);
        if (lines.Count > MostKept) lines.TryDequeue(out _);
    }

    public ILogger CreateLogger(string category) => this;
    IDisposable ILogger.BeginScope<T>(T state) => this;
    public void AddProvider(ILoggerProvider provider) { }
    public void Dispose() { }
}
