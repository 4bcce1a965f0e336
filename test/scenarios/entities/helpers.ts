import { isDeepStrictEqual } from "node:util";
import { readEntity } from "../../../lib/instances/entities/read.js";
import { waitFor } from "../../support/wait.js";
import type { Rig } from "../rig.js";

export const entityApp = "test/scenarios/entities/app.js";
export const add = (key: string, input = 1) => ({ call: "add", key, input });
export const get = (key: string) => ({ call: "get", key });
export const range = (length: number) => Array.from({ length }, (_, n) => n);

/** Once the entity at this path has that state. */
export function becomes(rig: Rig, path: string, state: unknown) {
  const has = async () => {
    const { body, text } = await rig.api.get(`entities/${path}`);
    if (!isDeepStrictEqual(body, state)) throw new Error(text.slice(0, 2000));
    return true;
  };
  return waitFor(has, { what: `the state of ${path}` });
}

export async function counterState(rig: Rig, key: string) {
  return (await readEntity(rig.hub, `@counter@${key}`))?.state ?? {};
}
