using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

namespace Peer;

public static class Json
{
    /// <summary>Text that looks like a time stays text, with all its digits.</summary>
    public static readonly JsonSerializerSettings Verbatim = new() { DateParseHandling = DateParseHandling.None };

    public static JToken? Parse(string text) => JsonConvert.DeserializeObject<JToken>(text, Verbatim);

    public static string Text(this JToken owner, string name) =>
        (string?)owner[name] ?? throw new ArgumentException($"\"{name}\" is missing.");

    public static bool IsNull(JToken? value) => value is null || value.Type == JTokenType.Null;
}
