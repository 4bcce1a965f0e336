import { invalid } from "../../util/errors.js";

/** An entity's name and key, spelled as the official messages spell them. */
export interface EntityAddress {
  readonly name: string;
  readonly key: string;
}

const longestEntityId = 256;

/** The instance id under which an entity is stored. Throws if no entity can have this name or key. */
export function entityIdOf({ name, key }: EntityAddress): string {
  const id = `@${name.toLowerCase()}@${key}`;
  const faults: [boolean, string][] = [
    [name === "" || name.includes("@"), 'has a name that is empty or holds "@"'],
    [id.length > longestEntityId, `has more than ${longestEntityId} characters`],
    [/[\p{Cc}\p{Cs}]/u.test(id), "holds a control character"],
  ];
  const fault = faults.find(([applies]) => applies);
  if (!fault) return id;
  throw invalid(
    "invalid-entity-id",
    `The entity ${JSON.stringify(id.slice(0, longestEntityId))} ${fault[1]}.`,
    "Choose another name or key.",
  );
}

/** Any instance id, with an entity's name in the small letters that it is stored in. */
export function storedIdOf(instanceId: string): string {
  return instanceId.replace(/^@[^@]+@/, (name) => name.toLowerCase());
}

export function addressOf(entityId: string): EntityAddress {
  const [, name = "", ...key] = entityId.split("@");
  return { name, key: key.join("@") };
}
