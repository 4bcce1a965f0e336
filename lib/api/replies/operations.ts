import { z } from "zod";
import { openObject, problemSchema, type TypeOf } from "./common.js";

export const operationSchema = openObject({
  id: z.string(),
  statusUri: z.string(),
  kind: z.enum(["rewind", "undo", "repair", "import"]),
  taskHub: z.string().describe("The hub's alias."),
  instanceId: z.string(),
  state: z.enum(["running", "succeeded", "failed"]),
  reason: z.string(),
  caller: z.string().optional(),
  createdTime: z.iso.datetime(),
  completedTime: z.iso.datetime().optional(),
  scanId: z.string().optional(),
  undoes: z.string().optional().describe("The operation that an undo takes back."),
  plan: z.unknown().describe("A RewindPlan, an ImportPlan, or a repair's plan."),
  result: z.unknown().optional().describe("What a repair did."),
  error: problemSchema.optional().describe("Why it failed, or, while it is running, what holds it up."),
}).meta({ id: "Operation" });

/** The route adds `statusUri`. */
export type Operation = Omit<TypeOf<typeof operationSchema>, "statusUri">;
export type OperationKind = Operation["kind"];
