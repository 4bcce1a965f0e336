import { expect, test } from "vitest";
import { Terminal } from "../../../lib/cli/output/terminal.js";
import { abbreviate } from "../../../lib/cli/output/text.js";
import { fakeStreams } from "../run.js";

const text = "a\u001b]0;title\u0007\u009b2J\r\n\u202eé";
const shown = "a\\u001b]0;title\\u0007\\u009b2J\\r\\n\\u202eé";

test("users' text cannot steer the terminal, wherever it is shown", async () => {
  const streams = fakeStreams({ answer: "n" });
  const terminal = new Terminal(streams, false);
  terminal.line(text);
  terminal.table(["A", "B"], [[text, text]]);
  terminal.fields({ A: text });
  terminal.note(text);
  await terminal.ask(text);
  terminal.progress().update(1, 2, text);
  expect(streams.out().split(shown)).toHaveLength(5);
  expect(streams.err().split(shown)).toHaveLength(4);
  expect(streams.out() + streams.err()).toMatch(/^[\n -~é]*$/);
});

test("JSON keeps the value and holds no control character, and text goes elsewhere", () => {
  const streams = fakeStreams();
  const terminal = new Terminal(streams, true);
  terminal.line("a plan");
  terminal.result({ [text]: text }, () => terminal.line("a table"));
  expect(JSON.parse(streams.out())).toEqual({ [text]: text });
  expect(streams.out()).toMatch(/^[\n -~é]*$/);
  expect(streams.err()).toBe("a plan\n");
});

test("columns line up around wide characters", () => {
  const streams = fakeStreams();
  new Terminal(streams, false).table(
    ["ID", "N"],
    [
      ["注文", 1],
      ["a", undefined],
      ["abc", 30],
    ],
  );
  expect(streams.out()).toBe("ID    N\n注文  1\na\nabc   30\n");
});

test("a long value is not cut through an emoji", () => {
  expect(abbreviate("ab😀cd", 4)).toBe("ab…");
});

test.each([
  ["y", true],
  [" YES ", true],
  ["", false],
  ["yesterday", false],
  [undefined, undefined],
])("the answer %j means %s", async (answer, meaning) => {
  expect(await new Terminal(fakeStreams({ answer }), false).ask("Go?")).toBe(meaning);
});

test("progress is a bar on a terminal, and a plain line elsewhere", () => {
  const written = [true, false].map((isTTY) => {
    const streams = fakeStreams();
    Object.assign(streams.stderr, { isTTY, columns: 80 });
    const progress = new Terminal(streams, false).progress();
    progress.update(1, 2, "10 rows");
    progress.update(1, 2, "10 rows");
    progress.stop();
    return streams.err();
  });
  expect(written).toEqual([expect.stringMatching(/={10}-{10} 10 rows/), "10 rows\n"]);
});
