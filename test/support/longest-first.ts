import { BaseSequencer, type TestSpecification } from "vitest/node";

/** Files that mostly wait, for a minute or more. Their size, which vitest goes by in a fresh clone, does not show it. */
const longest =
  /\/(crashes|cut-short|scenarios|own-hub|stuck|recovery|sweep-scale|install|zip|chaos|formats)\.(slow\.)?test\.ts$/;

/** Starts those files first, so that a run does not end with one of them waiting alone. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) => (longest.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}
