import type { Evidence } from "../evidence/evidence.js";
import { andMore, fault, mostListed, type Fault } from "./finding.js";

export function missingBlob({ instanceId, missingBlobs }: Evidence): Fault {
  const [first] = missingBlobs;
  const { index = 0, type = "", blob = "" } = first ?? {};
  const otherwise =
    type === "ExecutionStarted"
      ? "purge the instance and start it again with its input"
      : `rewind to {"index": ${index}}, with force if it has not ended`;
  return fault({
    kind: "missing-blob",
    instanceId,
    certainty: "certain",
    message: `History row ${index} (${type}) needs the blob "${blob}", which is missing${andMore(missingBlobs)}.`,
    evidence: { index, blob, count: missingBlobs.length, rows: missingBlobs.slice(0, mostListed) },
    remedy: `Restore the blob, or ${otherwise}.`,
  });
}
