import { indented, jsonLine } from "../../util/json.js";

export type Content = Node | string | number | false | null | undefined | readonly Content[];

type Properties<Tag extends keyof HTMLElementTagNameMap> = Partial<
  Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">
>;

function nodesOf(content: Content): (Node | string)[] {
  if (Array.isArray(content)) return (content as readonly Content[]).flatMap(nodesOf);
  if (content instanceof Node) return [content];
  return typeof content === "string" || typeof content === "number" ? [String(content)] : [];
}

/** The only way that anything gets on the page. Strings become text nodes, so no data is ever markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Properties<Tag> = {},
  ...content: Content[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...nodesOf(content));
  return element;
}

/** Elements with an id keep their focus, and stay open, across a refresh. */
export function fill(region: Element, ...content: Content[]): void {
  const focused = region.contains(document.activeElement) ? document.activeElement?.id : undefined;
  const open = new Set(Array.from(region.querySelectorAll("details[open]"), ({ id }) => id));
  region.replaceChildren(...nodesOf(content));
  for (const details of region.querySelectorAll("details"))
    details.open ||= details.id !== "" && open.has(details.id);
  if (focused) document.getElementById(focused)?.focus();
}

export function button(
  label: string,
  onclick: () => unknown,
  properties: Properties<"button"> = {},
): HTMLButtonElement {
  return h("button", { type: "button", onclick, ...properties }, label);
}

export function paragraph(className: "quiet" | "warning" | "problem", text: string): HTMLElement {
  return h("p", { className }, text);
}

export function labelled(label: string, control: HTMLElement): HTMLLabelElement {
  return h("label", {}, h("span", {}, label), control);
}

export function select(
  name: string,
  options: Readonly<Record<string, string>>,
  value = "",
): HTMLSelectElement {
  const items = Object.entries(options).map(([key, text]) =>
    h("option", { value: key, selected: key === value }, text),
  );
  return h("select", { name }, items);
}

export function row(...cells: Content[]): HTMLTableRowElement {
  return h(
    "tr",
    {},
    cells.map((cell) => h("td", {}, cell)),
  );
}

export function table(headings: readonly string[], body: HTMLTableSectionElement): HTMLElement {
  const cells = headings.map((text) => h("th", { scope: "col" }, text));
  const head = h("thead", {}, h("tr", {}, cells));
  return h("div", { className: "scrolls" }, h("table", {}, head, body));
}

export function facts(entries: Readonly<Record<string, Content>>): HTMLElement {
  const known = Object.entries(entries).filter(([, value]) => nodesOf(value).length > 0);
  return h(
    "dl",
    {},
    known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

export function badge(state: string): HTMLElement {
  return h("span", { className: `badge ${state.toLowerCase()}` }, state);
}

export function time(iso: string | undefined): Content {
  return iso && h("time", { dateTime: iso, title: iso }, `${iso.slice(0, 19).replace("T", " ")} UTC`);
}

const shortCharacters = 120;
const longCharacters = 100_000;

/** A user's value: on one line if it is short, and otherwise folded. */
export function value(data: unknown): Content {
  if (data === undefined || data === null) return undefined;
  const text = typeof data === "string" ? data : jsonLine(data);
  if (text.length <= shortCharacters) return h("code", {}, text);
  const start = text.slice(0, longCharacters);
  const rest = text.length > longCharacters ? `\n… and ${text.length - longCharacters} more characters` : "";
  const summary = h("summary", {}, h("code", {}, `${text.slice(0, shortCharacters)}…`));
  return h("details", {}, summary, h("pre", {}, typeof data === "string" ? start : indented(start), rest));
}
