using System.Diagnostics;
using System.Text;
using Newtonsoft.Json;
using Newtonsoft.Json.Converters;
using Newtonsoft.Json.Linq;

namespace Peer;

/// <summary>Answers requests from peer.ts, one JSON line each way. The first line is the settings.</summary>
public sealed class Server(Runtime runtime)
{
    public static async Task Serve(Func<Settings, Runtime> open)
    {
        var utf8 = new UTF8Encoding(encoderShouldEmitUTF8Identifier: false);
        var requests = new StreamReader(Console.OpenStandardInput(), utf8);
        var replies = TextWriter.Synchronized(new StreamWriter(Console.OpenStandardOutput(), utf8) { AutoFlush = true });
        Console.SetOut(Console.Error);

        var server = new Server(open(JsonConvert.DeserializeObject<Settings>((await requests.ReadLineAsync())!)!));
        while (await requests.ReadLineAsync() is { } line)
            _ = Task.Run(async () => replies.WriteLine(await server.Reply((JObject)Json.Parse(line)!)));

        // The test has gone, and no worker may outlive it.
        Environment.Exit(0);
    }

    async Task<string> Reply(JObject request)
    {
        var number = request["number"];
        try
        {
            return JsonConvert.SerializeObject(new { number, result = await Answer(request) }, new StringEnumConverter());
        }
        catch (Exception error)
        {
            return JsonConvert.SerializeObject(new { number, error = error.ToString() });
        }
    }

    async Task<object?> Answer(JObject request)
    {
        string Id() => request.Text("id");
        switch (request.Text("op"))
        {
            case "status":
                return await runtime.Status(Id(), (bool)request["showHistory"]!);
            case "state":
                return (await runtime.Provider.GetOrchestrationStateAsync(Id(), allExecutions: false)).FirstOrDefault();
            case "history":
                return new JRaw(await runtime.Provider.GetOrchestrationHistoryAsync(Id(), executionId: null));
            case "purge":
                return await runtime.Purge(Id());
            case "http":
                return await runtime.Http(request.Text("method"), request.Text("path"), request["body"]);
            case "calls":
                return Activities.Calls(request.Text("tag"));
            case "warnings":
                return Warnings.Latest;
            case "usage":
                using (var self = Process.GetCurrentProcess())
                    return new { cpuMs = self.TotalProcessorTime.TotalMilliseconds, peakMemoryBytes = self.PeakWorkingSet64 };
            case "versions":
                return Versions();
            default:
                await Do(request);
                return null;
        }
    }

    Task Do(JObject request)
    {
        string Text(string name) => request.Text(name);
        var input = request["input"];
        return Text("op") switch
        {
            "createHub" => runtime.Provider.CreateIfNotExistsAsync(),
            "startWorker" => runtime.StartWorker(),
            "stopWorker" => runtime.StopWorker(),
            "start" when (long?)request["atMs"] is { } at =>
                runtime.Schedule(Text("name"), Text("id"), input, DateTime.UnixEpoch.AddMilliseconds(at)),
            "start" => runtime.Start(Text("name"), Text("id"), input),
            "raise" => runtime.Raise(Text("id"), Text("name"), input),
            "signal" => runtime.Signal(Text("key"), Text("name"), input),
            "terminate" => runtime.Terminate(Text("id"), Text("reason")),
            "suspend" => runtime.Suspend(Text("id"), Text("reason")),
            "resume" => runtime.Resume(Text("id"), Text("reason")),
            "rewind" => runtime.Rewind(Text("id"), Text("reason")),
            "rule" => Task.Run(() => Activities.AddRule(request)),
            "release" => Task.Run(() => Activities.Release(Text("tag"), Text("name"), input)),
            "change" => Task.Run(() => Interpreter.Changes[(Text("tag"), Text("name"))] = (bool)request["on"]!),
            var op => throw new NotSupportedException($"There is no request \"{op}\"."),
        };
    }

    /// <summary>The packages that were restored, which need not be those that the project asked for.</summary>
    static Dictionary<string, string> Versions()
    {
        var manifest = JObject.Parse(File.ReadAllText(Path.ChangeExtension(typeof(Server).Assembly.Location, "deps.json")));
        return ((JObject)manifest["libraries"]!).Properties()
            .Select(library => library.Name.Split('/'))
            .Where(parts => parts[0].Contains("DurableTask") || parts[0].EndsWith("Extensions.Storage.Queues"))
            .ToDictionary(parts => parts[0], parts => parts[1]);
    }
}
