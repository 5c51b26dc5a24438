// Times the first answer, from an empty cache, and each textbook spec's answer after a keystroke: npm run timing
import { choose, close, examples, page, settled, site } from "./browser.js";

const REPEATS = 3; // of which the quickest counts
const since = (selector, started) =>
  page.waitForFunction((a, b) => document.querySelector(a) && performance.now() - (b ?? window.typed), { polling: "mutation" }, selector, started)
    .then((time) => time.jsonValue());
const say = (what, times) => console.log(`${what.padEnd(36)} ${Math.round(Math.min(...times))} ms`);

const [editor, first] = [[], []];
await page.setCacheEnabled(false);
for (let k = 0; k < REPEATS; k++) {
  await page.goto("about:blank");
  await page.goto(site);
  editor.push(await since(".cm-line", 0));
  first.push(await since("#states button", 0));
}
say("the editor", editor);
say("the first answer", first);

await page.evaluate(() => addEventListener("keydown", () => (window.typed = performance.now())));
const again = [];
for (const name of await examples(":not([label^=Hard])")) {
  await choose(name);
  await page.focus(".cm-content");
  const times = [];
  for (let k = 0; k < REPEATS; k++) {
    await settled();
    await page.keyboard.type("#");
    times.push(await since("#answer:not(.stale)"));
  }
  say(name, times);
  again.push(Math.min(...times));
}
say("the median example", [again.sort((a, b) => a - b)[again.length >> 1]]);
console.log(`${again.filter((time) => time <= 300).length} of ${again.length} take at most 300 ms`);
await close();
