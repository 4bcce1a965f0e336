// Preloaded into a process, sets its clock to the `?start=` of this module's address. SIGUSR2 adds an hour.
const realNow = Date.now;
let offsetMs = Date.parse(new URL(import.meta.url).searchParams.get("start")) - realNow();
process.on("SIGUSR2", () => (offsetMs += 3_600_000));

Date.now = () => realNow() + offsetMs;
globalThis.Date = new Proxy(Date, {
  construct: (real, parts, made) => Reflect.construct(real, parts.length > 0 ? parts : [Date.now()], made),
});
