import { spanIn } from "../../../util/time-spans.js";
import type { Parameters } from "./address.js";

export const timeFields = {
  createdTimeFrom: "Created from",
  createdTimeTo: "Created until",
  completedTimeFrom: "Ended from",
  completedTimeTo: "Ended until",
};
export const textFields = {
  instanceIdPrefix: "Id starts with",
  name: "Orchestrator",
  errorContains: "Error contains",
};
const filterFields = [
  "runtimeStatus",
  "signature",
  "instanceIds",
  ...Object.keys(textFields),
  ...Object.keys(timeFields),
];

/** The filter among a view's parameters, as it was typed. */
export function filterIn(parameters: Parameters): Parameters {
  return Object.fromEntries(Object.entries(parameters).filter(([name]) => filterFields.includes(name)));
}

/** For the API, with each age such as `2h` turned into a time. */
export function resolved(filter: Parameters): Parameters {
  return Object.fromEntries(
    Object.entries(filter).map(([name, text = ""]) => {
      const span = name in timeFields ? spanIn(text) : undefined;
      return [name, span === undefined ? text : new Date(Date.now() - span).toISOString()];
    }),
  );
}
