import { expect, test } from "vitest";
import { errorPattern } from "../../lib/history/error-pattern.js";

test.each([
  ["Order 17 failed", "Order 1,234,567.89 failed", "Order * failed"],
  ["No order ORD-17a.", "No order ord_9.", "No order *."],
  ["Key {3F2504E0-4F89-11D3-9A0C-0305E82C3301}", "Key {deadbeef-dead-beef-dead-beefdeadbeef}", "Key {*}"],
  ["At 2026-12-29T15:15:50.123Z: no", "At 2026-01-02 03:04:05 +01:00: no", "At *: no"],
  ["At Tue, 29 Dec 2026 15:15:50 GMT.", "At Friday, May 1, 2026 3:15 PM.", "At *."],
  [
    "At Tue Dec 29 2026 15:15:50 GMT+0100 (Central European Standard Time)",
    "At 12/29/2026 3:15:50 AM",
    "At *",
  ],
  ["Mail to ann@example.com bounced", "Mail to bo.b@example.org bounced", "Mail to * bounced"],
  [
    "GET https://shop.example/orders/17?x=1",
    "GET https://shop.example/orders/ab12?x=22",
    "GET https://shop.example/orders/*?x=*",
  ],
  ["Base64Error: -5 left\n    at f (a.js:1)", "Base64Error:  7\nleft", "Base64Error: * left"],
  ["acme (eu) may retry", "17 may retry", "* may retry"],
])("%s", (one, other, pattern) => {
  expect([one, other].map((error) => errorPattern(error, ["acme (eu)"]))).toEqual([pattern, pattern]);
});

test("an id is taken out only where it stands alone, and a long error is cut after its numbers have gone", () => {
  expect(errorPattern("a cannot be paid", ["a"])).toBe("* cannot be paid");
  const [short, long] = [1, 1e15].map((n) => errorPattern(`${n} ${"word ".repeat(1e5)}`, []));
  expect([short.length, long]).toEqual([300, short]);
});
