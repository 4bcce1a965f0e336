/** Each id, label and partition key of a run starts with this. */
export const commonPrefix = "scenario-";

export const tables = { marks: "ScenarioMarks", rows: "ScenarioRows", copy: "ScenarioCopy" };
