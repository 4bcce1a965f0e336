import { expect, test } from "vitest";
import { parseAddress } from "../../../lib/cli/input/address.js";

test.each([
  ["app.example", "https://app.example/api"],
  [' "HTTPS://App.example/" ', "https://app.example/api"],
  ["https://app.example/api/", "https://app.example/api"],
  ["https://app.example/api/console", "https://app.example/api"],
  ["https://app.example/ops/v1", "https://app.example/ops/v1"],
  ["https://app.example/.", "https://app.example"],
  ["localhost:7071", "http://localhost:7071/api"],
])("%s means %s", (typed, base) => {
  expect(parseAddress(typed)).toEqual({ base });
});

test("the portal's address brings its key", () => {
  expect(parseAddress("https://app.example/api/health?code=a+b%3D%3D")).toEqual({
    base: "https://app.example/api",
    key: "a+b==",
  });
});

test.each([
  ["AccountName=a;AccountKey=s3cret", /^The address is a storage connection string/],
  ["https://me:s3cret@app.example", /^The address is not a plain http or https one\.$/],
  ["ftp://app.example", /not a plain/],
  ["two words", /not a plain/],
])("refuses %s", (typed, message) => {
  expect(() => parseAddress(typed)).toThrow(message);
});
