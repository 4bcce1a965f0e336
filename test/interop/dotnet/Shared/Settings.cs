namespace Peer;

/// <summary>Described, and given their defaults, in peer-settings.ts.</summary>
public sealed record Settings(
    string ConnectionString,
    string Hub,
    int Partitions,
    string PartitionManager,
    bool ExtendedSessions,
    int MaxPollingMs,
    bool AllowReplayingTerminalInstances,
    bool Base64Messages,
    bool StoreInputs,
    bool FailureDetails,
    int MaxActivities,
    int MaxOrchestrations,
    int ControlQueueBufferThreshold,
    QueueTriggerSettings? QueueTrigger,
    string[]? NodeCommand);

public sealed record QueueTriggerSettings(string Queue, int MaxDequeueCount);
