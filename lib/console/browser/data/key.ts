const keyName = "respool-key";

/** The key lasts as long as the tab, and travels only in a header. */
export const key = {
  get: (): string | undefined => sessionStorage.getItem(keyName) ?? undefined,
  set: (text: string): void => sessionStorage.setItem(keyName, text),
  forget: (): void => sessionStorage.removeItem(keyName),
};

const codeParameter = /([?&])code=([^&#]*)&?/i;

/** The portal's addresses end in `?code=`. It must not reach a bookmark, or the colleague who is sent the link. */
export function takeKeyFromAddress(): void {
  const [, , code] = codeParameter.exec(location.search + location.hash) ?? [];
  if (code === undefined && location.search === "") return;
  // No key has a space, so a space here was a `+`.
  const given = new URLSearchParams(`code=${code ?? ""}`).get("code")?.replaceAll(" ", "+") ?? "";
  if (/^[!-~]+$/.test(given)) key.set(given);
  history.replaceState(null, "", location.pathname + location.hash.replace(codeParameter, "$1"));
}
