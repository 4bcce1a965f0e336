using Microsoft.Azure.WebJobs.Extensions.DurableTask;
using Newtonsoft.Json.Linq;

namespace Peer;

sealed class ExtensionOperation(IDurableEntityContext context) : IOperation
{
    public string Name => context.OperationName;
    public JToken? Input => context.GetInput<JToken?>();

    public JToken? State
    {
        get => context.HasState ? context.GetState<JToken>() : null;
        set
        {
            if (value is null) context.DeleteState();
            else context.SetState(value);
        }
    }

    public void Signal(string key, string op, JToken? input) => context.SignalEntity(ExtensionContext.Counter(key), op, input);
}
