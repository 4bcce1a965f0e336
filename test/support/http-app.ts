export interface Reply {
  status: number;
  headers: Headers;
  text: string;
  /** Parsed, if the reply is JSON. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  body: any;
}

export interface RequestOptions {
  /** Sent as JSON. */
  json?: unknown;
  /** Sent as it is. */
  body?: string | Uint8Array;
  /** An `undefined` value leaves that header out. */
  headers?: Record<string, string | undefined>;
}

/** An app as its callers see it. */
export abstract class HttpApp {
  abstract readonly url: string;
  /** `request` sends it unasked. */
  protected abstract get key(): string | undefined;

  /** `path` is relative to `url`, or a whole address such as a `statusUri`. */
  async request(method: string, path: string, { json, body, headers }: RequestOptions = {}): Promise<Reply> {
    const all = {
      "x-functions-key": this.key,
      "content-type": json === undefined ? undefined : "application/json",
      ...headers,
    };
    const response = await this.send(
      /^https?:/.test(path) ? path : `${this.url}/${path.replace(/^\//, "")}`,
      {
        method,
        headers: Object.entries(all).filter((entry): entry is [string, string] => entry[1] !== undefined),
        body: json === undefined ? body : JSON.stringify(json),
      },
    );
    const text = await response.text();
    const isJson = text !== "" && response.headers.get("content-type")?.includes("json");
    return {
      status: response.status,
      headers: response.headers,
      text,
      body: isJson ? JSON.parse(text) : undefined,
    };
  }

  get(path: string, headers?: RequestOptions["headers"]): Promise<Reply> {
    return this.request("GET", path, { headers });
  }

  post(path: string, json?: unknown, headers?: RequestOptions["headers"]): Promise<Reply> {
    return this.request("POST", path, { json, headers });
  }

  delete(path: string, headers?: RequestOptions["headers"]): Promise<Reply> {
    return this.request("DELETE", path, { headers });
  }

  protected send(address: string, init: RequestInit): Promise<Response> {
    return fetch(address, init);
  }
}
