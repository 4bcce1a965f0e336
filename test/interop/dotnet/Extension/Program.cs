using Peer;

await Server.Serve(settings => new ExtensionRuntime(settings, FunctionsOf(settings)));

static Type FunctionsOf(Settings settings)
{
    switch (Environment.GetEnvironmentVariable("FUNCTIONS_WORKER_RUNTIME"))
    {
        case "dotnet-isolated":
            WorkerFunctions.Worker = new IsolatedWorker();
            return typeof(WorkerFunctions);
        case "node":
            WorkerFunctions.Worker = new NodeWorker(settings.NodeCommand!);
            return typeof(WorkerFunctions);
        default:
            return settings.QueueTrigger is null ? typeof(Functions) : typeof(QueueFunction);
    }
}
