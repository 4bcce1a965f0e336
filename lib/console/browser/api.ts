import { ApiClient, type ApiRequest, type ApiResponse, type ForeignResponse } from "../../api/client.js";
import type { Problem } from "../../api/replies/common.js";
import { currentHub } from "./navigation.js";

const keyName = "respool-key";
const base = location.origin + location.pathname.replace(/\/console\/?$/i, "");

/** The key lasts as long as the tab, and travels only in a header. */
export const key = {
  get: (): string | null => sessionStorage.getItem(keyName),
  set: (text: string): void => sessionStorage.setItem(keyName, text),
  forget: (): void => sessionStorage.removeItem(keyName),
};

class ConsoleClient extends ApiClient {
  /** A blank parameter of the page's address means that none was given. */
  override send<T>(method: string, path: string, request: ApiRequest = {}): Promise<ApiResponse<T>> {
    const given = Object.entries({ taskHub: currentHub(), ...request.query }).filter(
      ([, value]) => value !== "",
    );
    return super.send(method, path, { ...request, query: Object.fromEntries(given) });
  }

  protected explain({ status }: ForeignResponse): Problem {
    if (status === 401) {
      const message = "The app refused the key for this call.";
      return { code: "no-key", message, remedy: "Enter a key that grants it." };
    }
    if (status < 300) {
      const message = "A function of the app's own answered, and not Respool.";
      return {
        code: "not-respool",
        message,
        remedy: "The app's start-up log names it. Give it another route.",
      };
    }
    return { code: "http", message: `The app answered with status ${status}.`, remedy: "Try again shortly." };
  }
}

export function api(): ApiClient {
  return new ConsoleClient({ base, key: key.get() ?? undefined });
}
