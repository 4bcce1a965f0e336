import { z } from "zod";
import type { TypeOf } from "./common.js";

/** An item of the official list of entities. */
export const listedEntitySchema = z
  .strictObject({
    entityId: z.strictObject({ name: z.string(), key: z.string() }),
    lastOperationTime: z.iso.datetime(),
    state: z.unknown().describe("Null without fetchState."),
    lockedBy: z.string().optional().describe("The instance that holds its lock. Not in the official object."),
    queueSize: z.int().optional().describe("How many requests wait in it. Not in the official object."),
  })
  .meta({ id: "Entity" });
export type ListedEntity = TypeOf<typeof listedEntitySchema>;
