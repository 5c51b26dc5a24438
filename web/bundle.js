// The second half of ./build. Python's files are compiled by the Python that will run them, under Node.
import { cpSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { loadPyodide } from "pyodide";

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");

const pyodide = await loadPyodide();
for (const [inside, outside] of [["/project", ".."], ["/libraries", "node_modules/.python"], ["/dist", "dist"]]) {
  pyodide.mountNodeFS(inside, outside);
}
const facts = JSON.parse(pyodide.runPython(`${readFileSync("pack.py", "utf8")}\npack()`));
for (const file of ["pyodide.asm.wasm", "pyodide-lock.json"]) cpSync(`node_modules/pyodide/${file}`, `dist/${file}`);

await build({
  entryPoints: ["src/main.js", "src/worker.js", "src/style.css"],
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  loader: { ".py": "text" },
  external: ["node:*", "ws"], // which Pyodide imports only under Node
  define: { EXAMPLES: JSON.stringify(facts.examples), RULES: JSON.stringify(facts.rules) },
  logLevel: "error",
});
const explorer = readFileSync("../mdpdsl/render/page/explorer.html", "utf8");
const page = readFileSync("src/index.html", "utf8");
writeFileSync("dist/index.html", page.replace("$explorer", explorer).replace("$style", facts.style));

const editor = readdirSync("node_modules/@codemirror").map((name) => `@codemirror/${name}`);
for (const name of editor) cpSync(`node_modules/${name}/LICENSE`, `dist/licenses/${name.slice(1)}`);
