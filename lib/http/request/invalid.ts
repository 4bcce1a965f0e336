import { RespoolError } from "../../util/errors.js";

export function invalid(code: string, message: string, remedy: string): RespoolError {
  return new RespoolError("invalid", code, message, remedy);
}
