// Activities with bindings. With BINDINGS set to "none" or "moved", it is another deployment of the same app.
import { app, input, output } from "@azure/functions";
import * as df from "respool";
import { currentApp } from "../../../dist/lib/app/current.js";
import { marks } from "../marks.js";

/** Makes each call in turn, or an array of them at once, and gives a failure's text in place of its result. */
app.generic("calls", {
  trigger: df.trigger.orchestration(),
  *handler({ df }) {
    const results = [];
    const call = ({ name, input }) => df.callActivity(name, input);
    for (const each of df.getInput()) {
      try {
        results.push(yield Array.isArray(each) ? df.Task.all(each.map(call)) : call(each));
      } catch (error) {
        results.push(error.message);
      }
    }
    return results;
  },
});

df.app.activity("plain", { handler: (value) => value });

const report = output.storageBlob({ path: `${process.env.BINDINGS ?? "reports"}/{id}.txt` });
const notice = output.storageQueue({ queueName: "notices-{id}" });
df.app.activity("save", {
  extraOutputs: process.env.BINDINGS === "none" ? [] : [report, notice],
  async handler({ id, text = id, gate, throws }, context) {
    await marks.addRun(id);
    context.extraOutputs.set(report, text);
    context.extraOutputs.set(notice, [{ id }, "saved"]);
    if (gate) await marks.pass(gate);
    if (throws) throw new RangeError(throws);
    return text;
  },
});

const source = input.storageBlob({ path: "{data.from.container}/{data.from.name}", dataType: "binary" });
df.app.activity("copy", {
  extraInputs: [source],
  return: output.storageBlob({ path: "copies/{instanceId}" }),
  handler: (_, context) => context.extraInputs.get(source),
});

df.app.activity("addRows", {
  return: output.table({ tableName: "People", partitionKey: "{team}" }),
  handler: ({ rows }) => rows,
});

const person = input.table({ tableName: "People", partitionKey: "a", rowKey: "{who}" });
const named = input.table({ tableName: "People", filter: "Name eq '{who}'", take: 2 });
app.generic("find", {
  trigger: { ...df.trigger.activity(), name: "who" },
  extraInputs: [person, named],
  handler: (_, { extraInputs }) => ({ person: extraInputs.get(person), named: extraInputs.get(named) }),
});

const document = input.cosmosDB({ databaseName: "d", containerName: "c", connection: "Cosmos" });
df.app.activity("readCosmos", { extraInputs: [document], handler: (_, c) => c.extraInputs.get(document) });
df.app.activity("sendToBus", {
  return: output.serviceBusQueue({ queueName: "q", connection: "Bus" }),
  handler: () => "hello",
});

// What the minute timer does, without the wait.
app.post("tend", async () => void (await (await currentApp()).maintain()));
