// Drives Chromium for the tests. Each line of input is [METHOD, ARGUMENTS...] in JSON; each line
// of output has the result, and the console messages and requests since the line before.
import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"]).toString().trim(),
  args: ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"],
});
const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, offline: true });
page.setDefaultTimeout(90000);

const complaints = [];
page.on("console", (message) => complaints.push(message.text()));
page.on("pageerror", (error) => complaints.push(String(error)));
page.on("request", (request) => {
  if (!request.isNavigationRequest() || !request.url().startsWith("file:"))
    complaints.push(`request for ${request.url()}`);
});

const methods = {
  async open(url) {
    await page.goto(url);
    await page.waitForSelector("#loading", { state: "hidden" });
  },
  rows: (selector) =>
    page.$$eval(`${selector} tr`, (rows) =>
      rows.map((row) => [...row.cells].map((cell) => cell.textContent)),
    ),
  async keys(...keys) {
    for (const key of keys) await page.keyboard.press(key);
  },
  // From one part of the element's width to another.
  async drag(selector, from, to) {
    const box = await page.locator(selector).boundingBox();
    await page.mouse.move(box.x + from * box.width, box.y + 10);
    await page.mouse.down();
    await page.mouse.move(box.x + to * box.width, box.y + 10, { steps: 2 });
    await page.mouse.up();
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...parameters] = JSON.parse(line);
  let result = null;
  try {
    result = await (methods[name] ?? page[name]).apply(page, parameters);
  } catch (error) {
    complaints.push(String(error));
  }
  console.log(JSON.stringify({ result: result ?? null, complaints: complaints.splice(0) }));
}
await browser.close();
