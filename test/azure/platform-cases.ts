// What the Functions host and Azure's front end do, which the local host only imitates.
import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { instance, ok } from "../support/api.js";
import type { DeployedScene } from "./deployed-scene.js";

const withoutKey = { "x-functions-key": undefined };

export function platformTests({ api, own }: DeployedScene) {
  const { host } = api;

  test.for([
    ["no key", withoutKey],
    ["a wrong key", { "x-functions-key": "wrong" }],
  ] as const)("every function but the console refuses %s", async ([, headers]) => {
    const { paths } = await ok(api.get("openapi.json"));
    const routes = Object.entries<object>(paths)
      .flatMap(([path, methods]) => Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`))
      .concat("POST /classic/{name}", "POST /client/{method}", "POST /scenarios/open");
    const served = [];
    for (const route of routes) {
      const [method, path] = route.replace(/\{.*?\}/g, own("nothing")).split(" ");
      // If the key is not demanded, this makes Respool refuse the request, and not sweep or purge the hub.
      const { status } = await host.request(method, `${path}?noSuchParameter=1`, { headers });
      if (status !== 401) served.push(route);
    }
    expect([routes, served]).toEqual([expect.arrayContaining(["DELETE /instances"]), ["GET /console"]]);
  });

  test("the key also works as ?code=", async () => {
    expect(await host.statusWithKeyInQuery("health")).toBe(200);
  });

  test("the console comes without a key, whole, and with a policy that lets its script run", async () => {
    const { status, headers, text } = await host.get("console", withoutKey);
    expect([status, headers.get("content-type")]).toEqual([200, "text/html; charset=utf-8"]);
    const [, script] = /<script type="module">(.+)<\/script>/s.exec(text)!;
    const digest = createHash("sha256").update(script).digest("base64");
    expect(headers.get("content-security-policy")).toContain(`script-src 'sha256-${digest}'`);
  });

  test.for([
    ["before", "poison/resend", "takesResend"],
    ["after", "scans/{id}/retry", "takesRetry"],
  ])("the app's own route wins if it was registered %s Respool loaded", async ([, route, name]) => {
    // If Respool's function answers, it refuses this body.
    const { body } = await api.post(route.replace("{id}", own("nothing")), { noSuchField: true });
    expect(body).toEqual({ answeredBy: name });
    expect(Object.keys((await ok(api.get("openapi.json"))).paths)).not.toContain(`/${route}`);
  });

  test.for([
    ["digits", '{"id":9007199254740993,"price":1.10}'],
    ["large", `{"id":9007199254740993,"pad":"${"é😀".repeat(100_000)}","price":1.10}`],
  ])("an input and an event come back as they were sent: %s", async ([name, body]) => {
    const id = own(name);
    await ok(host.request("POST", `orchestrators/waits/${id}`, { body }));
    await ok(host.request("POST", instance(id, "raiseEvent/go"), { body }));
    await api.ended(id);
    const count = async (path: string) => (await api.get(path)).text.split(`"input":${body}`).length - 1;
    expect([await count(instance(id)), await count(instance(id, "history"))]).toEqual([1, 2]);
  });

  test("ids with awkward characters travel in a path, and a listing pages through them", async () => {
    const ids = ["a b", "c'é", "d+e&f", "g:😀"].map((name) => own(`awkward-${name}`));
    const ended = await Promise.all(ids.map((id) => api.run("echoes", id, id)));
    expect(ended.map(({ instanceId, output }) => [instanceId, output])).toEqual(ids.map((id) => [id, id]));
    const listed = await api.list({ instanceIdPrefix: own("awkward-"), top: 3 });
    expect(listed.map(({ instanceId }) => instanceId)).toEqual(ids);
  });
}
