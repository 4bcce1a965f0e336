namespace Peer;

/// <summary>Runs an app's code for the extension. A failed invocation throws <see cref="RpcException"/>.</summary>
public interface ILanguageWorker
{
    Task<object?> Orchestrate(string name, string request);
    Task<object?> Act(string name, string instanceId, string input);
    Task<object?> Operate(string name, string batch);
}

/// <summary>How the Functions host reports a worker's failure. The extension takes this message apart again.</summary>
public sealed class RpcException(string message, string? stack)
    : Exception($"Result: Failure\nType: \nException: {message}\nStack: {stack}");
