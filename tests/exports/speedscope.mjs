// Usage: speedscope.mjs FILE
// Opens FILE in speedscope, and prints the rows of its table for the first thread.
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
page.setDefaultTimeout(90000);
await page.route(/^https?:/, (route) => route.abort());
await page.goto(
  new URL("../../node_modules/speedscope/dist/release/index.html", import.meta.url).href,
);
await page.setInputFiles("input[type=file]", process.argv[2]);
await page.getByText("Sandwich").click();
await page.waitForSelector("tr:has-text('%'):has-text('main')");
const rows = await page.$$eval("tr:has-text('%')", (all) =>
  all.map((row) => [...row.cells].map((cell) => cell.textContent)),
);
console.log(JSON.stringify(rows));
await browser.close();
