export type Constraint = (value: string) => boolean;

const isInteger = (value: string, bits: number): boolean =>
  /^[+-]?\d+$/.test(value) && BigInt.asIntN(bits, BigInt(value)) === BigInt(value);

const isNumber: Constraint = (value) => /^[+-]?(\d[\d,]*(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(value);

const between = (least: number, most: number): Constraint => {
  return (value) => isInteger(value, 64) && +value >= least && +value <= most;
};

const lengthBetween = (least: number, most: number): Constraint => {
  return (value) => value.length >= least && value.length <= most;
};

/** .NET gives these a meaning that JavaScript would silently read otherwise. */
const dotNetOnly = /\\[AGZzpP]|\[[^\]]*-\[/;

function matching(pattern: string): Constraint | undefined {
  if (dotNetOnly.test(pattern)) return undefined;
  try {
    const expression = new RegExp(pattern, "i");
    return (value) => expression.test(value);
  } catch {
    return undefined;
  }
}

/** One of ASP.NET's inline constraints, such as `int` or `length(1,8)`. Nothing, if it cannot be checked here. */
export function parseConstraint(name: string, argument = ""): Constraint | undefined {
  const [first = NaN, second = first] = argument.split(",").map(Number);
  switch (name.toLowerCase()) {
    case "int":
      return (value) => isInteger(value, 32);
    case "long":
      return (value) => isInteger(value, 64);
    case "decimal":
    case "double":
    case "float":
      return isNumber;
    case "bool":
      return (value) => /^(true|false)$/i.test(value);
    case "alpha":
      return (value) => /^[a-z]*$/i.test(value);
    case "guid":
      return (value) => /^[{(]?[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}[)}]?$/i.test(value);
    case "datetime":
      return (value) => !isNumber(value) && !Number.isNaN(Date.parse(value));
    case "required":
      return lengthBetween(1, Infinity);
    case "length":
      return lengthBetween(first, second);
    case "minlength":
      return lengthBetween(first, Infinity);
    case "maxlength":
      return lengthBetween(0, first);
    case "range":
      return between(first, second);
    case "min":
      return between(first, Infinity);
    case "max":
      return between(-Infinity, first);
    case "regex":
      return matching(argument.replace(/([{}])\1/g, "$1"));
    default:
      return undefined;
  }
}
