// The schemas in this folder describe the HTTP API's replies. OpenAPI and every reply's type are made from them.
// The command line and the console import only the types, so that neither loads zod.
import { z } from "zod";

type DeepReadonly<T> = T extends object ? { readonly [Key in keyof T]: DeepReadonly<T[Key]> } : T;

export type TypeOf<Schema extends z.ZodType> = DeepReadonly<z.output<Schema>>;

/** OpenAPI allows it further fields. Its type has only those that are named, so that a typo does not compile. */
export function openObject<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape> {
  return z.looseObject(shape);
}

export function pageSchema(list: string, item: z.ZodType): z.ZodType {
  return z.strictObject({ [list]: z.array(item), continuationToken: z.string().optional() });
}

export type Page<List extends string, Item> = Readonly<Record<List, readonly Item[]>> & {
  readonly continuationToken?: string;
};

export const problemSchema = z.strictObject({ code: z.string(), message: z.string(), remedy: z.string() });
export type Problem = TypeOf<typeof problemSchema>;

export const errorSchema = z.strictObject({ error: problemSchema }).meta({ id: "Error" });
