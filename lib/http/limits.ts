import { mostPayloadBytes } from "../hub/payloads.js";

export const httpLimits = {
  /** An orchestration's input or an event's data. */
  payloadBytes: mostPayloadBytes,
  /** Any other body. */
  bodyBytes: 4 * 1024 * 1024,
  nesting: 256,
  pageItems: 1000,
  reasonCharacters: 2000,
  nameCharacters: 1024,
  /** Logic Apps gives up on a request after 120 s. */
  waitSeconds: 100,
  /** For the official `timeout`. Azure ends a request after 230 s. */
  timeoutSeconds: 220,
  keyCharacters: 256,
  keyDays: 7,
} as const;
