import { app } from "@azure/functions";

const deliveries = {};

app.get("deliveries", () => ({ jsonBody: deliveries }));

// A message "fails N" throws on its first N deliveries.
app.storageQueue("queued", {
  queueName: "%TriggerQueue%",
  connection: "AzureWebJobsStorage",
  handler(text, { triggerMetadata }) {
    const seen = (deliveries[text] ??= []);
    seen.push(Number(triggerMetadata.dequeueCount));
    if (seen.length <= Number(/^fails (\d+)$/.exec(text)?.[1])) throw new Error("Told to fail.");
  },
});
