import { app } from "@azure/functions";
import * as df from "../../lib/index.js";

const threeAttempts = new df.RetryOptions(500, 3);

df.app.orchestration("order", function* (context) {
  const order = context.df.getInput();
  const payment: unknown = yield context.df.callActivity("charge", order);
  const parcel: unknown = yield context.df.callActivityWithRetry("ship", threeAttempts, order);
  return { payment, parcel };
});

// The world outside: it forgets all when the host stops.
let charges = 0;
let carrierIsUp = false;

df.app.activity("charge", { handler: () => `charge no. ${++charges}` });

df.app.activity("ship", {
  handler(order: { postcode?: string } | null) {
    if (order?.postcode === "0000") throw new Error(`There is no postcode ${order.postcode}.`);
    if (!carrierIsUp) throw new Error("The carrier is down.");
    return "shipped";
  },
});

app.http("sample-carrier", {
  methods: ["POST"],
  route: "samples/carrier/{state:regex(^(up|down)$)}",
  authLevel: "function",
  handler(request) {
    carrierIsUp = request.params.state?.toLowerCase() === "up";
    return { jsonBody: { carrierIsUp } };
  },
});
