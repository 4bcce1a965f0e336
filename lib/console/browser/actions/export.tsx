import type { ReactNode } from "react";
import type { ExportDocument } from "../../../api/replies/exports.js";
import { useRead } from "../data/reads.js";
import { counted, Notice } from "../parts/basics.js";
import { Dialog } from "../parts/dialog.js";
import { Loaded } from "../parts/loaded.js";
import { save } from "../parts/value.js";

export function ExportDialog({ instanceId }: { instanceId: string }): ReactNode {
  const read = useRead(
    ["export", instanceId],
    (api) => api.onInstance<ExportDocument>("GET", instanceId, "/export"),
    { once: true },
  );
  return (
    <Dialog title={`Export ${instanceId}`}>
      <Loaded read={read}>
        {(document) => (
          <>
            <p>
              The file has {counted(document.instances.length, "instance")}. To debug it on your machine, give
              it to <code>respool import</code>.
            </p>
            <Notice>
              It holds every input, result and error in full. Keep it as safe as the hub itself.
            </Notice>
            {document.warnings.map((warning) => (
              <Notice key={warning}>{warning}</Notice>
            ))}
            <div className="dialog-foot">
              <button
                className="primary"
                onClick={() => save(`${instanceId}.respool.json`, JSON.stringify(document, undefined, 1))}
              >
                Save the file
              </button>
            </div>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
