import { expect, test } from "vitest";
import { readIdFile } from "../../../lib/cli/input/id-file.js";

const read = (file) => readIdFile(Buffer.from(file), "ids.txt");

test.each([
  ["one a line", "a-1\n007\nü b"],
  ["a byte-order mark, CRLF, blank lines and spaces", "\uFEFFa-1\r\n\r\n  007 \r\n \r\nü b\r\n"],
  ["quotes and repeats", `"a-1"\n'007'\n"ü b"\na-1`],
  ["a header", "Instance ID\na-1\n007\nü b"],
  ["commas left from a list", '"a-1",\n"007",\n"ü b"'],
  [
    "Windows PowerShell's UTF-16 table",
    Buffer.from("\uFEFF\r\ninstanceId\r\n----------\r\na-1   \r\n007\r\nü b\r\n", "utf16le"),
  ],
  ["Export-Csv", '#TYPE Object\n"name","instanceId"\n"x, y","a-1"\n"x","007"\n"x","ü b"'],
  ["a title, semicolons and decimal commas", "Failed, today\n\nsum;instance_id\n1,5;a-1\n2,5;007\n;;\n3;ü b"],
  ["both an id and an instance id", "id\tInstanceId\n1\ta-1\n2\t007\n3\tü b"],
  ["Storage Explorer's export", "PartitionKey,RowKey,Name\na-1,,x\n007,,x\nü b,,x"],
  ["a chat's fence", "```text\na-1\n007\nü b\n```"],
])("reads %s", (_, file) => {
  expect(read(file).ids).toEqual(["a-1", "007", "ü b"]);
});

test("a quoted id keeps its delimiters", () => {
  expect(read('"a,b"\n"c;d"').ids).toEqual(["a,b", "c;d"]);
});

test.each([
  [/holds no instance id/, "\uFEFF\r\n"],
  [/holds no instance id/, "instanceId\n"],
  [/more values on line 2/, "a\nb,c"],
  [/more values on line 2/, "instanceId,name\na,b,c"],
  [/no id on line 3/, "name,instanceId\nx,a\nTotal,"],
  [/1\.23457E\+17 on line 1: a spreadsheet has rounded/, "1.23457E+17"],
  [/not UTF-8/, Buffer.from("bestellung-ü", "latin1")],
  [/cannot be read.*Quote/, '"a\nb'],
  [/10001 ids; the limit is 10000/, Array.from({ length: 10_001 }, (_, n) => n).join("\n")],
])("refuses with %s", (message, file) => {
  expect(() => read(file)).toThrow(message);
});
