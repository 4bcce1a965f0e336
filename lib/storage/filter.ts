import type { Cell, Condition } from "./ports.js";

function literal(cell: Cell): string {
  if (typeof cell === "string") return `'${cell.replaceAll("'", "''")}'`;
  if (typeof cell !== "object") return String(cell);
  switch (cell.type) {
    case "DateTime":
      return `datetime'${cell.value}'`;
    case "Int64":
      return `${cell.value}L`;
    case "Double":
      // Without a point it would be read as an Int32.
      return /^-?\d+$/.test(cell.value) ? `${cell.value}.0` : cell.value;
    case "Guid":
      return `guid'${cell.value}'`;
    case "Binary":
      return `X'${Buffer.from(cell.value, "base64").toString("hex")}'`;
  }
}

function term(condition: Condition): string {
  if ("column" in condition) return `${condition.column} ${condition.is} ${literal(condition.value)}`;
  const terms = ("allOf" in condition ? condition.allOf : condition.anyOf).map(term);
  if ("anyOf" in condition && terms.includes("")) return "";
  const text = terms.filter((each) => each !== "").join("allOf" in condition ? " and " : " or ");
  return text && `(${text})`;
}

/** The OData filter for conditions that passed `checkQuery`; "" if every row matches. */
export function filterText(where: readonly Condition[]): string {
  return term({ allOf: where }).slice(1, -1);
}
