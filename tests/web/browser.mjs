// Usage: browser.mjs chromium|firefox-esr
// Drives a browser for the tests. Each line of input is [METHOD, ARGUMENTS...] in JSON; each line
// of output has the result, and the console messages and requests since the line before.
import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";
import playwright from "playwright-core";

const name = process.argv[2];
const executablePath = execFileSync("sh", ["-c", 'command -v "$0"', name]).toString().trim();
// Neither may use the network. Playwright's `firefox` needs a patched build; this one does not.
const browser =
  name === "chromium"
    ? await playwright.chromium.launch({
        executablePath,
        args: ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"],
      })
    : await playwright._bidiFirefox.launch({
        executablePath,
        args: ["--offline"],
        firefoxUserPrefs: { "network.dns.disabled": true },
      });
const WIDE = { width: 1200, height: 800 };
const page = await browser.newPage({ viewport: WIDE, offline: name === "chromium" });
page.setDefaultTimeout(Number(process.env.BROWSER_TIMEOUT_MS ?? 90000));

const complaints = [];
page.on("console", (message) => complaints.push(message.text()));
page.on("pageerror", (error) => {
  // Firefox logs damaged gzip data even though the page catches the error.
  if (!String(error).includes("The input data is corrupted")) complaints.push(String(error));
});
page.on("request", (request) => {
  if (!/^(blob|data):/.test(request.url()) && !request.isNavigationRequest())
    complaints.push(`request for ${request.url()}`);
});

/** Waits until the page has shown the outcome of what was done. */
const settle = () =>
  page.evaluate(async () => {
    do await new Promise(requestAnimationFrame);
    while (document.body.getAttribute("aria-busy") === "true");
  });

/** A point of an element, at a part of its width and so many pixels from its top. */
async function pointOf(selector, part, y) {
  await page.$eval(selector, (element) => element.scrollIntoView({ block: "nearest" }));
  const box = await page.$eval(selector, (element) => element.getBoundingClientRect().toJSON());
  return [Math.round(box.x + part * box.width), Math.round(box.y + y)];
}

const actions = {
  async open(url, width = WIDE.width) {
    await page.goto("about:blank");
    if (page.viewportSize().width !== width) await page.setViewportSize({ ...WIDE, width });
    await page.goto(url);
  },
  // Not by Playwright, which waits for an event that Firefox does not send within one document.
  travel: (steps) =>
    page.evaluate(
      (steps) => new Promise((done) => (addEventListener("hashchange", done), history.go(steps))),
      steps,
    ),
  async keys(...keys) {
    for (const key of keys) {
      await page.keyboard.press(key);
      await settle();
    }
  },
  async clickAt(selector, part, y, clicks = 1) {
    const [clientX, clientY] = await pointOf(selector, part, y);
    const countsClicks = name === "chromium";
    await page.mouse.click(clientX, clientY, { clickCount: countsClicks ? clicks : 1 });
    if (clicks === 1 || countsClicks) return;
    // Driven from outside, Firefox takes every click for a first one.
    await page.evaluate(
      (second) =>
        document
          .elementFromPoint(second.clientX, second.clientY)
          .dispatchEvent(new MouseEvent("click", second)),
      { clientX, clientY, detail: 2, bubbles: true },
    );
  },
  async drag(selector, from, to) {
    await page.mouse.move(...(await pointOf(selector, from, 10)));
    await page.mouse.down();
    await page.mouse.move(...(await pointOf(selector, to, 10)), { steps: 2 });
    await page.mouse.up();
  },
  // A finger that starts on the element. Only Chromium has a way to make one.
  async swipe(selector, right, down) {
    const [x, y] = await pointOf(selector, 0.5, 10);
    const session = await page.context().newCDPSession(page);
    const touch = (type, ...touchPoints) =>
      session.send("Input.dispatchTouchEvent", { type, touchPoints });
    await touch("touchStart", { x, y });
    for (const part of [0.25, 0.5, 1])
      await touch("touchMove", { x: x + right * part, y: y + down * part });
    await touch("touchEnd");
    await session.detach();
  },
  reload: () => page.reload().then(() => null),
  click: (selector) => page.click(selector),
  fill: (selector, text) => page.fill(selector, text),
  selectOption: (selector, label) => page.selectOption(selector, { label }),
};

// These do not wait.
const questions = {
  startFilling: actions.fill,
  rows: (selector) =>
    page.$$eval(`${selector} tr`, (rows) =>
      rows.map((row) => [...row.cells].map((cell) => cell.firstChild?.title || cell.textContent)),
    ),
  texts: (selector) => page.$$eval(selector, (all) => all.map((element) => element.textContent)),
  // Whether it can be seen from end to end as things stand, without scrolling.
  inView: (selector) =>
    page.$eval(selector, (element) => {
      const { left, right, top, height } = element.getBoundingClientRect();
      const covers = (x) => element.contains(document.elementFromPoint(x, top + height / 2));
      return covers(left + 2) && covers(right - 2) && element.scrollWidth <= element.clientWidth;
    }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [method, ...parameters] = JSON.parse(line);
  let result = null;
  try {
    result = await (actions[method] ?? questions[method] ?? page[method]).apply(page, parameters);
    if (actions[method]) await settle();
  } catch (error) {
    complaints.push(String(error));
  }
  console.log(JSON.stringify({ result: result ?? null, complaints: complaints.splice(0) }));
}
await browser.close();
