import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestHost } from "./host.js";

/** One address for several hosts, which take its requests in turn. */
export async function startBalancer(hosts: readonly TestHost[]) {
  let turn = 0;
  const server = createServer({ keepAliveTimeout: 130_000 }, (incoming, outgoing) => {
    const { hostname, port } = new URL(hosts[turn++ % hosts.length]!.url);
    const { method, url: path, headers } = incoming;
    const forwarded = request({ hostname, port, method, path, headers }, (reply) => {
      reply.pipe(outgoing.writeHead(reply.statusCode!, reply.headers));
    });
    incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/api`,
    stop: () => void server.close().closeAllConnections(),
  };
}
