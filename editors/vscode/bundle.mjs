// Writes dist/. The grammar comes from the language's own lexer, which needs Python but no library.
import { execFileSync } from "node:child_process";
import { copyFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

await build({ entryPoints: ["extension.js"], outdir: "dist", bundle: true, minify: true, platform: "node", external: ["vscode"] });
const grammar = execFileSync(process.env.PYTHON ?? "python3", ["-m", "mdpdsl.language.scopes"], { cwd: "../..", encoding: "utf8" });
writeFileSync("dist/mdp.tmLanguage.json", grammar);
copyFileSync("../../LICENSE", "dist/LICENSE");
