import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { after, afterEach, test } from "node:test";
import { fileURLToPath } from "node:url";
import { choose, close, examples, page, settled, site } from "./browser.js";

const SPECS = fileURLToPath(new URL("../../specs/", import.meta.url));
const RACING = `const prize = 2
discount 1/2
states cool, warm, overheated
terminal overheated
transitions:
    cool, slow -> cool reward 1
    cool, fast -> {cool: 1/2, warm: 1/2} reward prize
    warm, slow -> {cool: 1/2, warm: 1/2} reward 1
    warm, fast -> overheated reward -10
expect V(cool) == 7/2
`;

const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("request", (request) => /^(data:|blob:|http:\/\/127\.0\.0\.1:)/.test(request.url()) || faults.push(request.url()));
afterEach(() => assert.deepEqual(faults.splice(0), []));
after(close);

const textOf = (selector) => page.$eval(selector, (node) => node.innerText.replace(/\s+/g, " ").trim());
const shows = (selector, part) => page.waitForFunction((a, b) => document.querySelector(a)?.innerText.includes(b), {}, selector, part);
const cells = () => page.$$eval("#states button", (all) => all.map((node) => node.innerText.replace(/\s+/g, " ").trim()));

async function chord(modifier, key) {
  await page.keyboard.down(modifier);
  await page.keyboard.press(key);
  await page.keyboard.up(modifier);
}

async function paste(text) {
  await page.focus(".cm-content");
  await chord("Control", "a");
  await page.$eval(".cm-content", (node, pasted) => {
    const event = new Event("paste", { bubbles: true, cancelable: true });
    node.dispatchEvent(Object.assign(event, { clipboardData: { getData: (type) => (type === "text/plain" ? pasted : "") } }));
  }, text);
}

test("the editor shows at once, and then the book's values", async () => {
  await page.goto(site);
  await shows("#editor", "The 4x3 world");
  assert.equal(await page.$eval("#answer", (node) => node.hidden), true);
  await shows("#states", "0.812");
  assert.deepEqual((await cells()).slice(0, 3), ["0.812 →", "0.868 →", "0.918 →"]);
  assert.equal(await textOf(".keyword-control"), "const");
  await settled();
  await page.select("#method", "Policy iteration");
  await page.click("#forward");
  assert.equal(await textOf("#title"), "Policy 1.");
});

test("a slider edits the spec, and the answer and the claims follow", async () => {
  await page.select("#method", "Value iteration");
  await page.focus("#step");
  await page.keyboard.press("End");
  await paste(RACING);
  await settled();
  assert.deepEqual(await cells(), ["cool 3.5 fast", "warm 2.5 slow", "overheated 0.0"]);
  assert.equal(await textOf("#verdict"), "1 claim holds.");
  assert.equal(await page.$$eval(".diagram .state, .diagram .terminal", (all) => all.length), 3);
  await page.focus("[aria-label=prize]");
  await page.keyboard.press("ArrowRight");
  await settled(); // V(cool) = 3 + (V(cool) + V(warm)) / 4, and V(warm) is 2 less
  assert.deepEqual(await cells(), ["cool 5 fast", "warm 3 slow", "overheated 0"]);
  await shows("#verdict", "1 of 1 claim fails");
  await shows("#editor", "const prize = 3");
});

test("a mistake is underlined, and completion mends it", async () => {
  await paste(`${RACING}const double = 2 * `);
  await page.keyboard.type("priz");
  await shows("#notice", "did you mean prize?");
  assert.equal(await textOf(".cm-lintRange-error"), "priz");
  await shows(".cm-tooltip-autocomplete", "prize");
  await page.click(".cm-tooltip-autocomplete li");
  await page.waitForSelector("#notice[hidden]");
});

test("an answer is marked, results download, and lp is skipped with its reason", async () => {
  await paste(RACING);
  await settled();
  await page.type("#sheet", "state,value\ncool,3.5\nwarm,2\noverheated,0");
  await page.click("#mark button");
  await shows("#marking", "warm");
  assert.doesNotMatch(await textOf("#marking"), /cool/);
  await page.evaluate(() => {
    URL.createObjectURL = (blob) => (blob.text().then((text) => (window.saved = text)), "blob:");
    HTMLAnchorElement.prototype.click = () => {};
  });
  for (const [button, part] of [["#csv", "cool,3.5,fast,7/2"], ["#latex", "\\frac{7}{2}"]]) {
    await page.click(button);
    await page.waitForFunction((expected) => window.saved?.includes(expected), {}, part);
  }
  await page.click("#cross-check");
  await shows("#checked", "vi, pi and exact agree");
  assert.match(await textOf("#checked"), /lp skipped.*does not run here/);
});

test("a file opens, and Back leads to the text before", async () => {
  await (await page.$("#file")).uploadFile(`${SPECS}dice_game.mdp`);
  await shows("#editor", readFileSync(`${SPECS}dice_game.mdp`, "utf8").split("\n")[0]);
  await page.evaluate(() => history.back());
  await shows("#editor", "const prize = 2");
  await settled();
  await (await page.$("#file")).uploadFile(`${SPECS}../docs/playground.png`);
  await shows("#notice", "playground.png cannot be read as UTF-8");
});

test("a phone needs no sideways scrolling", async () => {
  await page.setViewport({ width: 390, height: 750 });
  assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 390);
  await page.setViewport({ width: 1300, height: 850 });
});

test("a model that is too tangled to factorise without scipy is solved", async () => {
  await paste("discount 0.9\nstate x in 0..4999\naction go(d in 1..3):\n    k ~ uniform(1..3)\n    x' = (x^2 + 131 * k * x + d) % 5000\n    reward d");
  await settled();
  assert.equal(await textOf("#summary"), "5,000 states, discount 0.9");
  assert.match(await textOf("#sums"), /V = 30\.0000.*Q\(go\(1\)\) = 28\.0000/); // 3 at every step, or 1 at the first
});

test("a huge model waits to be asked, and a long solve can be stopped", async () => {
  await paste("discount 1/2\nstate x in 0..999999\naction go:\n    for i in 0..900000: reward i * x");
  await shows("#notice", "1,000,000 states");
  await page.click("#solve");
  await page.waitForSelector("#stop:enabled");
  await page.click("#stop");
  await shows("#notice", "Stopped");
  await paste(RACING);
  await page.waitForSelector("#notice[hidden]");
});

test("work survives Back, a reload and a link, in which it stays text", async () => {
  const markup = "</text><img src=x onerror=document.title=1>";
  await paste(RACING.replaceAll("warm", `"${markup}"`));
  await page.waitForFunction(() => location.hash.startsWith("#spec="));
  await choose("dice_game");
  await page.evaluate(() => history.back());
  await shows("#editor", markup);
  await page.focus(".cm-content");
  await page.keyboard.type("#1");
  await page.keyboard.press("Enter");
  await page.reload();
  await shows("#editor", "#1");
  await page.click("#share");
  await page.waitForFunction(() => /link/.test(document.querySelector("#status").innerText));
  const link = await page.evaluate(() => location.href);
  await page.goto(new URL("/", site).href);
  await page.evaluate(() => history.back());
  await page.waitForSelector("#states button");
  assert.equal(await page.evaluate(() => location.href), link);
  await page.evaluate(() => (localStorage.clear(), (document.body.id = "old"), location.reload())); // only the link is left
  await page.waitForSelector("body:not(#old) #states button");
  await shows("#editor", "#1");
  await settled();
  assert.equal((await cells())[1], `${markup} 2.5 slow`);
  assert.deepEqual([await page.title(), await page.$("#output img")], ["mdpdsl playground", null]);
  await page.evaluate(() => (location.hash = "#spec=AAAA"));
  await shows("#notice", "This link is damaged");
});

test("every bundled spec passes its claims", async () => {
  const names = await examples();
  const failures = [];
  for (const name of names) {
    await choose(name);
    await page.waitForSelector("#answer:not(.stale) #verdict:not(.stale), #output[aria-busy=false] #notice:not([hidden])");
    const said = (await page.$("#notice[hidden]")) ? await textOf("#verdict") : await textOf("#notice");
    if (!/^\d+ claims? holds?\.$/.test(said)) failures.push(`${name}: ${said}`);
  }
  assert.equal(names.length, readdirSync(SPECS, { recursive: true }).filter((file) => file.endsWith(".mdp")).length);
  assert.deepEqual(failures, []);
});
