import { execFileSync } from "node:child_process";
import { chromium, type Browser, type Page } from "playwright-core";

const quiet = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** The browser that CHROMIUM names, or `chromium` on the PATH. */
export function launchBrowser(): Promise<Browser> {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: quiet });
}

export interface Visit {
  page: Page;
  /** Every address asked for, and every uncaught error or breach of the page's policy. */
  addresses: string[];
  faults: string[];
}

export async function visit(browser: Browser, address: string): Promise<Visit> {
  const page = await browser.newPage({ viewport: { width: 1200, height: 760 } });
  const seen: Visit = { page, addresses: [], faults: [] };
  page.setDefaultTimeout(60_000);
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

/** With SCREENSHOTS set to a folder, each view is saved there. */
export async function photograph(page: Page, name: string): Promise<void> {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
}
