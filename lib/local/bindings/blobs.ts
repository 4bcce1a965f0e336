import { z } from "zod";
import type { Container } from "../../storage/ports.js";
import { filled } from "./expressions.js";
import type { BindingType, BindingUse } from "./served-binding.js";

const options = z.object({ path: z.string(), dataType: z.string().optional() });

function placeOf({ binding, data, storage }: BindingUse): { container: Container; name: string } {
  const [container = "", ...folders] = filled(options.parse(binding).path, data).split("/");
  return { container: storage.container(container), name: folders.join("/") };
}

/** The real host writes a number or a boolean in .NET's binary form. */
function contentOf(value: unknown): Uint8Array {
  if (value instanceof Uint8Array) return value;
  if (typeof value === "boolean") return Uint8Array.of(Number(value));
  if (typeof value === "number")
    return new Uint8Array((Number.isInteger(value) ? Int32Array.of(value) : Float64Array.of(value)).buffer);
  return Buffer.from(typeof value === "string" ? value : JSON.stringify(value));
}

export const blobBinding: BindingType = {
  async read(use) {
    const { container, name } = placeOf(use);
    const bytes = await container.get(name);
    if (!bytes) return {};
    const isBinary = options.parse(use.binding).dataType?.toLowerCase() === "binary";
    return isBinary ? { bytes } : { string: new TextDecoder().decode(bytes) };
  },
  async write(use, value) {
    const { container, name } = placeOf(use);
    await container.put(name, contentOf(value));
  },
};
