import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";

/** Gives a maker of folders with the given files. They are removed after the test file. */
export function temporaryFolders(): (files?: Record<string, string>) => string {
  const root = mkdtempSync(join(tmpdir(), "respool-test-"));
  afterAll(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  return (files = {}) => {
    const folder = mkdtempSync(join(root, "folder-"));
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
    return folder;
  };
}
