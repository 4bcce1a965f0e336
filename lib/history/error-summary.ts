import { failureText, isFailure, type Ending, type Failure } from "./events.js";

/** What the official runtimes put before an error, once for each task or orchestrator that it passes through. */
const wrapper = new RegExp(
  [
    String.raw`(?:[\w.]+Exception: )?Task '([^']+)' \(#\d+\) failed with an unhandled exception: `,
    String.raw`(?:Orchestrator|Activity) function '([^']+)' failed: +`,
    String.raw`The (?:orchestrator|activity) function '([^']+)' failed: "`,
  ].join("|"),
  "gy",
);

/** What they put after it: advice, or in a JavaScript or Python app the host's own exception with its stack. */
const trailer = /"\. See the function execution logs for additional details\.| \n (?:\{"\$type":|Message: )/;

/** An error for one line of a list: the innermost function that it names, and what that function threw. */
export function errorSummary(text: string): string {
  const innermost = [...text.matchAll(wrapper)].at(-1);
  if (!innermost) return text;
  const [words, ...names] = innermost;
  const [message = ""] = text.slice(innermost.index + words.length).split(trailer, 1);
  return `${names.join("")}: ${message}`;
}

/** The same for a row, whichever columns its runtime keeps the error in. */
export function errorOf(event: Failure | Ending): string {
  const { failure } = event;
  const text = isFailure(event) ? event.reason : event.result;
  return errorSummary(failure?.ErrorMessage ? failureText(failure) : (text ?? ""));
}
