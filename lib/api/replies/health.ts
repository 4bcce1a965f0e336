import { z } from "zod";
import { problemSchema, type TypeOf } from "./common.js";

const hubHealthSchema = z.strictObject({
  taskHub: z.string(),
  kind: z.enum(["own", "attached"]),
  writable: z.boolean(),
  reachable: z.boolean(),
  error: problemSchema.optional(),
});
export type HubHealth = TypeOf<typeof hubHealthSchema>;

export const healthSchema = z
  .strictObject({
    healthy: z.boolean(),
    hubs: z.array(hubHealthSchema),
    parked: z.int().optional().describe("Parked messages, counted up to 1,000."),
    error: problemSchema.optional(),
  })
  .meta({ id: "Health" });
export type Health = TypeOf<typeof healthSchema>;
