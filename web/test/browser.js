// Serves web/dist and opens a real browser: $BROWSER, which is a command for Chromium or Firefox.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";
import puppeteer from "puppeteer-core";

const COMMAND = process.env.BROWSER ?? "chromium";
const IS_FIREFOX = /firefox/i.test(COMMAND);
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm" };

// In a folder, as on a course's page.
const server = createServer(async (request, response) => {
  const name = request.url.match(/^\/course\/([\w.-]*)$/)?.[1];
  const content = await readFile(new URL(`../dist/${name || "index.html"}`, import.meta.url)).catch(() => null);
  if (name === undefined || !content) return response.writeHead(404).end("elsewhere");
  response.writeHead(200, { "Content-Type": TYPES[extname(name || "index.html")] ?? "application/octet-stream" }).end(content);
});
await once(server.listen(0, "127.0.0.1"), "listening");
export const site = `http://127.0.0.1:${server.address().port}/course/`;

const flags = ["--disable-quic", "--disable-component-update", ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])];
const browser = await puppeteer.launch({
  browser: IS_FIREFOX ? "firefox" : "chrome",
  executablePath: execFileSync("which", [COMMAND], { encoding: "utf8" }).trim(),
  args: IS_FIREFOX ? [] : flags,
  timeout: 90_000,
});
export const page = await browser.newPage();
page.setDefaultTimeout(90_000);
await page.setViewport({ width: 1300, height: 850 });

export async function close() {
  await browser.close();
  server.close().closeAllConnections();
}

export const settled = () => page.waitForSelector("#output[aria-busy=false]");
export const examples = (groups = "") => page.$$eval(`#examples optgroup${groups} option`, (all) => all.map((option) => option.value));

export async function choose(name) {
  await page.select("#examples", name);
  await page.waitForFunction((hash) => location.hash === hash, {}, `#example=${name}`);
}
