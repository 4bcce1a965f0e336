import { execFileSync } from "node:child_process";
import axe from "axe-core";
import { chromium, type Browser, type Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";

const quiet = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** The browser that CHROMIUM names, or `chromium` on the PATH. */
function launchBrowser(): Promise<Browser> {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: quiet });
}

interface Visit {
  page: Page;
  /** Every address asked for, and every uncaught error or breach of the page's policy. */
  addresses: string[];
  faults: string[];
}

async function visit(browser: Browser, address: string): Promise<Visit> {
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
  const seen: Visit = { page, addresses: [], faults: [] };
  page.setDefaultTimeout(30_000);
  page.on("request", (request) => seen.addresses.push(request.url()));
  page.on("pageerror", (error) => seen.faults.push(error.message));
  page.on(
    "console",
    (message) => /Content Security Policy/.test(message.text()) && seen.faults.push(message.text()),
  );
  await page.goto(address);
  return seen;
}

/** Reaches a control with the Tab key alone, and presses Enter on it. */
export async function pressByKeyboard(
  page: Page,
  role: "link" | "button",
  name: string | RegExp,
): Promise<void> {
  const control = page.getByRole(role, { name, exact: true, disabled: false }).last();
  for (let tabs = 0; !(await control.evaluate((element) => element === document.activeElement)); tabs++) {
    if (tabs > 200) throw new Error(`The Tab key never reaches "${name}".`);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
}

/** For the tests of one file. After each, no page may have met a fault, or sent the key or a request elsewhere. */
export function useBrowser(appOf: () => { url: string }, key?: string) {
  let browser: Browser;
  let visits: Visit[] = [];
  beforeAll(async () => void (browser = await launchBrowser()));
  afterAll(() => browser?.close());
  afterEach(async () => {
    const ended = visits;
    visits = [];
    for (const { page, faults, addresses } of ended) {
      await page.close();
      const strays = addresses
        .slice(1)
        .filter((each) => !each.startsWith(appOf().url) || (key && each.includes(key)));
      expect([faults, strays]).toEqual([[], []]);
    }
  });
  /** `place` is what follows the page's address. */
  return async function open(place = "", { signIn = key } = {}): Promise<Page> {
    const seen = await visit(browser, `${appOf().url}/console${place}`);
    visits.push(seen);
    if (signIn) await seen.page.getByLabel("Function key").pressSequentially(`${signIn}\n`);
    return seen.page;
  };
}

export const shows = (page: Page, status: string) =>
  page.getByRole("status").filter({ hasText: status }).waitFor();
export const press = (page: Page, name: string | RegExp) =>
  page.getByRole("button", { name, exact: true }).first().click();
export const textOf = (page: Page, region: string) =>
  page.getByRole("region", { name: region, exact: true }).innerText();
export const planIsReady = (page: Page) => page.locator("dialog button[type=submit]:enabled").waitFor();

/** Gives the plan that was confirmed. */
export async function confirm(page: Page, reason?: string): Promise<string> {
  await planIsReady(page);
  const plan = await textOf(page, "Plan");
  if (reason) await page.getByLabel("Reason, for the record").fill(reason);
  await page.locator("dialog button[type=submit]").press("Enter");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  return plan;
}

const screens = [
  ["wide", { width: 1280, height: 860 }, "light"],
  ["narrow", { width: 390, height: 800 }, "dark"],
  ["dark", { width: 1280, height: 860 }, "dark"],
] as const;

/** Checks what is in view with axe-core, and that it fits. With SCREENSHOTS set to a folder, it is saved there too. */
export async function inspect(page: Page, name: string): Promise<void> {
  await page
    .getByText(/^(Loading|Grouping|Working out the plan)…$/)
    .first()
    .waitFor({ state: "detached" });
  await page.evaluate(axe.source);
  for (const [screen, size, colorScheme] of screens) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    const fullPage = (await page.getByRole("dialog").count()) === 0;
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${screen}.png`, fullPage });
    const { violations } = await page.evaluate(() => globalThis.axe.run({ resultTypes: ["violations"] }));
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect
      .soft(
        serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
        `${name}, ${screen}`,
      )
      .toEqual([]);
    const widths = await page.evaluate(() =>
      [...document.querySelectorAll("html, dialog")].map((each) => each.scrollWidth - each.clientWidth),
    );
    expect.soft(Math.max(...widths), `overflow of ${name}, ${screen}`).toBe(0);
  }
  await page.emulateMedia({ colorScheme: "light" });
}
