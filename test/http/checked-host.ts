import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { expect } from "vitest";
import { startHost, type HostOptions, type TestHost } from "../support/host.js";

export interface CheckedHost extends TestHost {
  /** The functions that have given a 2xx reply. */
  answered: Set<string>;
}

/** A host with the fixture's app, each of whose replies must be what its own OpenAPI description says. */
export async function startCheckedHost(options: HostOptions): Promise<CheckedHost> {
  const host = await startHost({ app: "test/http/fixtures/app.js", ...options });
  const { paths, components } = (await host.get("openapi.json")).body;
  const ajv = addFormats(new Ajv2020({ keywords: ["components"] }));
  const validators = new Map();
  const answered = new Set<string>();
  const request = host.request.bind(host);

  function operationOf(method: string, address: string) {
    const path = new URL(address, `${host.url}/`).pathname.replace(/^\/api/, "");
    const matches = (template: string) =>
      new RegExp(`^${template.replace(/\{\w+\}/g, "[^/]+")}$`, "i").test(path);
    return paths[Object.keys(paths).find(matches)!][method.toLowerCase()];
  }

  host.request = async (method, address, details) => {
    const reply = await request(method, address, details);
    const operation = operationOf(method, address);
    const what = `${reply.status} of ${method} ${address}: ${reply.text.slice(0, 1000)}`;
    const described =
      operation.responses[reply.status] ?? (reply.status >= 400 && operation.responses.default);
    expect(described, what).toBeTruthy();
    const type = reply.headers.get("content-type")?.split(";")[0];
    // OpenAPI cannot say that a reply's body is optional.
    const content =
      operation["x-function"] === "respool_terminate" && reply.text === "" ? {} : (described.content ?? {});
    expect(reply.text === "" ? [] : [type], what).toEqual(Object.keys(content));
    const schema = content["application/json"]?.schema;
    if (schema) {
      if (!validators.has(schema)) validators.set(schema, ajv.compile({ ...schema, components }));
      const validate = validators.get(schema);
      expect(validate(reply.body) ? [] : validate.errors, what).toEqual([]);
    }
    if (reply.status < 300) answered.add(operation["x-function"]);
    return reply;
  };
  return Object.assign(host, { answered });
}
