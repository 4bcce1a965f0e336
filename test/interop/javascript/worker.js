// The Node side of the JavaScript peer. It runs the interpreter on the real `durable-functions` and `@azure/functions`.
import { createInterface } from "node:readline";
import { installCore } from "../../../dist/lib/local/invocation/functions-core.js";
import { registerInterpreter } from "./interpreter.js";

const core = installCore(() => {});
registerInterpreter(await import("durable-functions"));

async function invoke({ number, name, text, metadata }) {
  const registration = core.functions[name];
  const [trigger] = Object.keys(registration.metadata.bindings);
  const fields = Object.entries(metadata).map(([key, value]) => [key, { json: JSON.stringify(value) }]);
  const model = core.model.getInvocationModel({
    invocationId: String(number),
    metadata: registration.metadata,
    request: {
      inputData: [{ name: trigger, data: { string: text } }],
      triggerMetadata: Object.fromEntries(fields),
    },
    log() {},
  });
  const { context, inputs } = await model.getArguments();
  const result = await model.invokeFunction(context, inputs, registration.callback);
  return (await model.getResponse(context, result)).returnValue;
}

createInterface({ input: process.stdin }).on("line", async (line) => {
  const request = JSON.parse(line);
  const reply = await invoke(request).then(
    (value) => ({ value }),
    ({ message, stack }) => ({ failure: { message, stack } }),
  );
  console.log(JSON.stringify({ number: request.number, ...reply }));
});
