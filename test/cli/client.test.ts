// What a healthy app never does, played by a fake server on loopback.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { respool } from "./run.js";

type Answer = [status: number, body?: unknown, headers?: Record<string, string>] | "cut";

/** Gives the answers in turn, and the last one ever after. */
async function fakeApp(...answers: Answer[]) {
  const requests = [];
  const server = createServer(async (request, response) => {
    if (request.url.endsWith("openapi.json")) return void response.writeHead(401).end();
    const answer = answers[Math.min(requests.length, answers.length - 1)];
    requests.push({ url: request.url, headers: request.headers, body: await text(request) });
    if (answer === "cut") return void response.destroy();
    const [status, body, headers] = answer;
    response.setHeader("x-respool", "1");
    response.writeHead(status, headers).end(typeof body === "object" ? JSON.stringify(body) : body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  const url = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const run = (line) => respool(line, { env: { RESPOOL_URL: url, RESPOOL_KEY: "s3cret" } });
  return { requests, run, close };
}

const busy: Answer = [503, { error: { code: "busy", message: "Storage is busy.", remedy: "Wait." } }];

test("a change is tried again after transient errors, under one idempotency key", async () => {
  const { run, requests } = await fakeApp("cut", busy, [429], [202, { id: "a" }]);
  expect(await run("run order --input 12345678901234567890 --yes")).toMatchObject({ code: 0 });
  expect(requests.map(({ body }) => body)).toEqual(Array(4).fill("12345678901234567890"));
  expect(new Set(requests.map(({ headers }) => headers["idempotency-key"]))).toEqual(
    new Set([expect.stringMatching(/^\w{32}$/)]),
  );
  expect(requests[0]).toMatchObject({
    url: "/api/orchestrators/order",
    headers: { "x-functions-key": "s3cret" },
  });
});

test.each<[Answer, RegExp, number]>([
  [busy, /Storage is busy\. Wait\./, 5],
  [[401], /key is missing or wrong.*RESPOOL_KEY/, 1],
  [[404], /answered 404, and not as Respool does/, 1],
  [[200, "<html>Sign in</html>"], /answered 200, and not as Respool does/, 1],
  [[302, "", { location: "/elsewhere" }], /answered 302.*sign-in page/, 1],
  [[500], /answered 500.*see its log/, 1],
])("the answer %j ends in one line", async (answer, message, tries) => {
  const { run, requests } = await fakeApp(answer);
  const { code, out, err } = await run("list");
  expect([code, out, err.split("\n")]).toEqual([1, "", [expect.stringMatching(message), ""]]);
  expect(requests).toHaveLength(tries);
});

test("an app that is not running is named, with the way to start it", async () => {
  const { run, close } = await fakeApp([200]);
  close();
  expect(await run("check --json")).toMatchObject({
    code: 1,
    err: expect.stringMatching(/Cannot reach http:\/\/127.*ECONNREFUSED.*respool start/),
    json: { error: { code: "unreachable" } },
  });
});

test("a list goes on past an empty page, and stops at its limit", async () => {
  const more = { "x-ms-continuation-token": "next" };
  const { run, requests } = await fakeApp([200, [], more], [200, [{ instanceId: "a" }], more]);
  const { json, err } = await run("list --limit 2 --json");
  expect([json.length, requests.length]).toEqual([2, 4]);
  expect(requests[1].url).toContain("continuationToken=next");
  expect(err).toMatch(/more than these 2/);
});

test.each<[string | string[], RegExp]>([
  [["purge", "", "--yes"], /argument is empty/],
  [["rewind", "--prefix", "", "--reason", "r", "--yes"], /--prefix must not be empty/],
  ["rewind a --reason --dry-run --yes", /--reason needs a value before --dry-run/],
  ["rewind --reason r --yes", /needs an id, or a filter/],
  ["rewind --status , --reason r --yes", /--status names nothing/],
  ["rewind a --yes", /needs --reason/],
  ["rewind a --reason r --name order", /--name does not apply to one instance/],
  ["rewind a --reason r --to 3 --to-activity ship", /do not go together/],
  ["rewind a --reason r --to ship", /or an index.*--to-activity/],
  ["rewind a b --reason r", /too many arguments/],
  ["purge --status completed --yes", /needs an id, or --created-from/],
  ["purge --created-from 7d --status running --yes", /"running", which is not one of Completed/],
  ["list --status Complted", /--status has "Complted"/],
  ["list --created-from 01/02/2026", /--created-from has "01\/02\/2026"/],
  ["list --name a --name b", /--name is given twice/],
  ["run order --input {a:1} --yes", /--input is not JSON.*@FILE/],
  ["sweep --ids-file missing.txt", /Cannot read missing\.txt/],
  [["list", "--key", "s3cret\nmore"], /key holds a character/],
])("%s is refused before any request", async (line, message) => {
  const { run, requests } = await fakeApp([200]);
  const { code, err } = await run(line);
  expect([code, err, requests]).toEqual([1, expect.stringMatching(message), []]);
  expect(err).not.toContain("s3cret");
});
