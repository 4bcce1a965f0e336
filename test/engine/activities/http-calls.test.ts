import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { sendHttpCall } from "../../../lib/engine/activities/http-calls.js";

const credential = { getToken: async (scope) => ({ token: `for ${scope}`, expiresOnTimestamp: 0 }) };

test.for(["api://orders", "api://orders/", "api://orders/.default"])(
  "a call with the token source %s carries the identity's token for that resource",
  async (resource) => {
    const server = createServer((request, response) => response.end(request.headers.authorization));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const uri = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    const { content } = await sendHttpCall(
      { method: "GET", uri, tokenSource: { resource } },
      () => credential,
    );
    expect(content).toBe("Bearer for api://orders/.default");
  },
);
