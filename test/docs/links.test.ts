import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { projectFolder } from "../support/host.js";

const manual = readdirSync(join(projectFolder, "docs")).filter((name) => name.endsWith(".md"));
const pages = ["README.md", "CHANGELOG.md", ...manual.map((name) => `docs/${name}`)];

const proseOf = (path) => readFileSync(path, "utf8").replaceAll(/^ *```.*?^ *```/gms, "");
const linksOf = (path) => Array.from(proseOf(path).matchAll(/\]\(([^):]+)\)/g), ([, link]) => link);

/** As GitHub makes them from headings. */
function anchorsOf(path) {
  return Array.from(proseOf(path).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test.each(pages)("every relative link and anchor in %s resolves", (page) => {
  const path = join(projectFolder, page);
  const broken = linksOf(path).filter((link) => {
    const [file, anchor] = link.split("#");
    const target = file ? join(dirname(path), file) : path;
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test("the index lists every page", () => {
  const listed = linksOf(join(projectFolder, "docs/README.md"));
  expect(manual.filter((name) => name !== "README.md" && !listed.includes(name))).toEqual([]);
});
