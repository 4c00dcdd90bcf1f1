import { defineConfig } from "@playwright/test";
import { chromium, firefox } from "./scripts/site.js";

export default defineConfig({
  testDir: "tests",
  workers: 2,
  forbidOnly: true,
  reporter: "list",
  // Starting Pyodide on a busy machine is slow, and no test here measures time.
  timeout: 240_000,
  expect: { timeout: 60_000 },
  use: { actionTimeout: 60_000 },
  projects: [
    { name: "chromium", use: { launchOptions: chromium } },
    // An ordinary Firefox, driven through WebDriver BiDi, which can't reach into workers or touch the screen.
    // Playwright is held at 1.64 because later ones send a command that no released Firefox has.
    {
      name: "firefox",
      grep: /@firefox/,
      use: { browserName: "firefox", channel: "moz-firefox", launchOptions: firefox },
    },
  ],
});
