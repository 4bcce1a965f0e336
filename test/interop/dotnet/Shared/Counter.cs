using Newtonsoft.Json.Linq;

namespace Peer;

/// <summary>What an operation asks of its entity's context, so that one entity serves every .NET runtime.</summary>
public interface IOperation
{
    string Name { get; }
    JToken? Input { get; }
    /// <summary>Null deletes the entity.</summary>
    JToken? State { get; set; }
    void Signal(string key, string op, JToken? input);
}

/// <summary>The peers' one entity. Its operations are described in program.ts.</summary>
public static class Counter
{
    public static JToken? Run(IOperation operation)
    {
        var input = operation.Input;
        switch (operation.Name)
        {
            case "add":
                return operation.State = ((long?)operation.State ?? 0) + (long)input!;
            case "set":
                return operation.State = input;
            case "get":
                return operation.State;
            case "push":
                return Push(operation);
            case "fail":
                Push(operation);
                throw new InvalidOperationException($"<{input}>");
            case "pass":
                operation.Signal(input!.Text("to"), "push", input!["value"]);
                return operation.State = input["value"];
            case "delete":
                return operation.State = null;
            default:
                throw new NotSupportedException($"There is no operation \"{operation.Name}\".");
        }
    }

    static JToken Push(IOperation operation)
    {
        var list = operation.State?.DeepClone() as JArray ?? [];
        list.Add(operation.Input!);
        operation.State = list;
        return list.Count;
    }
}
