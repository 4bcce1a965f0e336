// Parts of a page that fill themselves from the API, and show its errors in their place.
import { ApiError, type Lists, type Query } from "../../api/client.js";
import { stringifyExact } from "../../util/json.js";
import { api } from "./api.js";
import { button, fill, h, paragraph, table, type Content } from "./dom.js";

const pollMilliseconds = 2000;

export function problem(error: unknown): HTMLElement {
  const text = error instanceof ApiError ? `${error.message} ${error.remedy}` : String(error);
  return h("p", { className: "problem", role: "alert" }, text);
}

export function loading(load: () => Promise<Content>): HTMLElement {
  const region = h("div", {}, paragraph("quiet", "Loading…"));
  void load()
    .catch(problem)
    .then((content) => fill(region, content));
  return region;
}

/** Reads again until `isFinal`, or until the region has left the page. It redraws only what has changed. */
export function live<T>(
  read: () => Promise<T>,
  draw: (data: T) => Content | Promise<Content>,
  isFinal: (data: T) => boolean,
): HTMLElement {
  const notice = h("div");
  const content = h("div", {}, paragraph("quiet", "Loading…"));
  let drawn: string | undefined;
  const update = async (): Promise<void> => {
    try {
      const data = await read();
      const text = stringifyExact(data);
      if (text !== drawn) fill(content, await draw(data));
      drawn = text;
      fill(notice);
      if (isFinal(data)) return;
    } catch (error) {
      fill(notice, problem(error));
      if (drawn === undefined) fill(content);
      if (error instanceof ApiError && error.isRefusal && error.status !== 429) return;
    }
    setTimeout(() => content.isConnected && void update(), pollMilliseconds);
  };
  void update();
  return h("div", {}, notice, content);
}

/** A table that grows a page at a time. A page can be empty though more follow, so those are read through. */
export async function paged<List extends keyof Lists>(
  headings: readonly string[],
  empty: string,
  { path, list, query }: { path: string; list: List; query: Query },
  draw: (item: Lists[List]) => Node | Node[],
): Promise<HTMLElement> {
  const body = h("tbody");
  const foot = h("div");
  const region = h("div", {}, table(headings, body), foot);
  const more = async (continuationToken?: string): Promise<void> => {
    const { items, continuationToken: next } = await api().page(path, list, { ...query, continuationToken });
    const rows = items.flatMap(draw);
    body.append(...rows);
    const onward = (): void => {
      fill(foot, paragraph("quiet", "Searching…"));
      more(next).catch((error: unknown) => fill(foot, problem(error), button("Try again", onward)));
    };
    if (next === undefined) {
      fill(foot, body.rows.length === 0 && paragraph("quiet", empty));
      return;
    }
    fill(foot, button("Show more", onward));
    if (rows.length === 0) setTimeout(() => region.isConnected && onward(), 100);
  };
  await more();
  return region;
}

/** A button for a change that needs no plan. */
export function action(label: string, act: () => Promise<unknown>): HTMLElement {
  const notice = h("span");
  const control = button(label, async () => {
    control.disabled = true;
    fill(notice, await act().then(() => undefined, problem));
    control.disabled = false;
  });
  return h("span", {}, control, notice);
}
