import { app, type InvocationContext } from "@azure/functions";
import type { app as official, DurableClient } from "durable-functions";
import { getClient } from "./client.js";

type Official = typeof official.client;

interface ClientOptions {
  readonly handler: (trigger: never, client: DurableClient, context: InvocationContext) => unknown;
}

/** Registers an ordinary function whose handler also gets the client. */
function withClient(kind: keyof Official): (functionName: string, options: ClientOptions) => void {
  return (functionName, options) => {
    const handler = (trigger: never, context: InvocationContext): unknown =>
      options.handler(trigger, getClient(context), context);
    app[kind](functionName, { ...options, handler } as never);
  };
}

export const http: Official["http"] = withClient("http");
export const timer: Official["timer"] = withClient("timer");
export const storageBlob: Official["storageBlob"] = withClient("storageBlob");
export const storageQueue: Official["storageQueue"] = withClient("storageQueue");
export const serviceBusQueue: Official["serviceBusQueue"] = withClient("serviceBusQueue");
export const serviceBusTopic: Official["serviceBusTopic"] = withClient("serviceBusTopic");
export const eventHub: Official["eventHub"] = withClient("eventHub");
export const eventGrid: Official["eventGrid"] = withClient("eventGrid");
export const cosmosDB: Official["cosmosDB"] = withClient("cosmosDB");
export const generic: Official["generic"] = withClient("generic");
