// What the tests share: the site, and a user's ways of working the page.
import { readFile } from "node:fs/promises";
import { deflateSync } from "node:zlib";
import { type Browser, type BrowserContextOptions, type Page, test as base, expect } from "@playwright/test";
import { serve } from "../scripts/site.js";
import type { Project } from "../src/documents/project.ts";

/** Runs until it is stopped, in little memory. */
export const ENDLESS = "for a in 1..300, b in 1..300: mean(let x = d(a + 200), y = d(b + 200) in x * y % 7)";

/** Made without the page's code, from the format in docs/web.md. */
export function fragment(text: string, rest: Partial<Project> = {}) {
  const sheet = { text, dialect: "diceql", view: "exactly", fractions: false, ...rest };
  return `#v${rest.files ? 2 : 1}.${deflateSync(JSON.stringify(sheet)).toString("base64url")}`;
}

const DOWNLOAD_GAP_MS = 110; // Chromium silently drops downloads beyond ten a second.

export class Workbench {
  readonly errors: string[] = [];
  private downloadedAt = 0;

  constructor(readonly page: Page) {
    page.on("pageerror", (error) => this.errors.push(error.message));
  }

  get editor() {
    return this.page.getByRole("textbox", { name: "Program" });
  }
  get chart() {
    return this.page.locator(".plot").first();
  }
  get problem() {
    return this.page.locator(".message.error");
  }
  get notice() {
    return this.page.getByRole("alert");
  }
  get results() {
    return this.page.locator(".results");
  }

  button(name: string | RegExp) {
    return this.page.getByRole("button", { name, exact: true }).first();
  }

  /** The cells of the table's row that starts with `header`. */
  row(header: string) {
    const has = this.page.getByRole("rowheader", { name: header, exact: true });
    return this.page.getByRole("row").filter({ has }).first().getByRole("cell");
  }

  async tab(name: string) {
    await this.page.getByRole("tab", { name }).click();
  }

  /** Follow a link without reloading. */
  async follow(text: string, rest: Partial<Project> = {}) {
    const opened = this.page.locator(".program");
    const before = await opened.getAttribute("data-opening");
    await this.page.evaluate(
      (hash) => {
        history.replaceState(null, "", location.pathname);
        location.hash = hash;
      },
      fragment(text, rest),
    );
    await expect(opened).not.toHaveAttribute("data-opening", before ?? "");
  }

  async open(text: string, rest: Partial<Project> = {}) {
    await this.follow(text, rest);
    await this.page.waitForFunction(() => document.querySelector(".results[data-current=true], .message.error"), null, {
      polling: 20,
      timeout: 120_000,
    });
  }

  async retype(text: string) {
    await this.editor.press("ControlOrMeta+a");
    await this.page.keyboard.insertText(text);
  }

  /** Firefox's driver tells of no download, so this takes the file that the page hands to the browser. */
  private async handedOver(button: string) {
    const handed = await this.page.evaluateHandle(() => ({
      file: new Promise<{ name: string; bytes: number[] }>((take) => {
        HTMLAnchorElement.prototype.click = function () {
          void fetch(this.href)
            .then((response) => response.bytes())
            .then((bytes) => take({ name: this.download, bytes: [...bytes] }));
        };
      }),
    }));
    await this.button(button).click();
    const { name, bytes } = await handed.evaluate(({ file }) => file);
    return { name, bytes: Buffer.from(bytes), text: Buffer.from(bytes).toString() };
  }

  async download(name: string) {
    if (base.info().project.name === "firefox") return this.handedOver(name);
    await this.page.waitForTimeout(Math.max(0, this.downloadedAt + DOWNLOAD_GAP_MS - Date.now()));
    const [file] = await Promise.all([this.page.waitForEvent("download"), this.button(name).click()]);
    this.downloadedAt = Date.now();
    const bytes = await readFile(await file.path());
    return { name: file.suggestedFilename(), bytes, text: bytes.toString() };
  }
}

async function arrive(browser: Browser, url: string, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({
    viewport: { width: 1440, height: 900 },
    serviceWorkers: "block",
    ...options,
  });
  const workbench = new Workbench(await context.newPage());
  await workbench.page.goto(url);
  return workbench;
}

type Site = Awaited<ReturnType<typeof serve>>;
interface PerTest {
  /** A page that tests take turns with, so that its engine starts only once. */
  bench: Workbench;
  /** A server of the test's own. */
  site: Site;
  /** A first visit to `site`, in a browser that has stored nothing. */
  visit: (hash?: string, options?: BrowserContextOptions) => Promise<Workbench>;
}

export const test = base.extend<PerTest, { shared: Workbench }>({
  shared: [
    async ({ browser }, use) => {
      const site = await serve();
      await use(await arrive(browser, site.url));
      site.close();
    },
    { scope: "worker" },
  ],
  bench: async ({ shared }, use) => {
    await shared.tab("Results");
    await use(shared);
    expect(shared.errors).toEqual([]);
  },
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  site: async ({}, use) => {
    const site = await serve();
    await use(site);
    site.close();
  },
  visit: async ({ browser, site }, use) => {
    const visits: Workbench[] = [];
    await use(async (hash = "", options) => {
      const workbench = await arrive(browser, site.url + hash, options);
      visits.push(workbench);
      return workbench;
    });
    for (const { page } of visits) await page.context().close();
    expect(visits.flatMap(({ errors }) => errors)).toEqual([]);
  },
});

export { expect };
