using System.Text.Json.Nodes;
using Microsoft.DurableTask.Entities;
using Newtonsoft.Json.Linq;
using static Peer.IsolatedContext;

namespace Peer;

sealed class IsolatedEntity : ITaskEntity
{
    sealed class Operation(TaskEntityOperation operation) : IOperation
    {
        public string Name => operation.Name;
        public JToken? Input => operation.HasInput ? TokenOf(operation.GetInput<JsonNode>()) : null;

        public JToken? State
        {
            get => TokenOf(operation.State.GetState<JsonNode>());
            set => operation.State.SetState(NodeOf(value));
        }

        public void Signal(string key, string op, JToken? input) => operation.Context.SignalEntity(CounterId(key), op, NodeOf(input));
    }

    public ValueTask<object?> RunAsync(TaskEntityOperation operation) => new(NodeOf(Counter.Run(new Operation(operation))));
}
