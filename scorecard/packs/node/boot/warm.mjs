// Loaded before Vitest's own entry point, by `sc watch`. It imports Vitest and Vite, and none of the project, and then
// waits for the arguments and variables of the run that it is to be.
import { realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";

process.env.NODE_OPTIONS = process.env.SC_NODE_OPTIONS; // A child of Vite must not load this file.
try {
  await import(new URL("dist/node.js", pathToFileURL(realpathSync(process.argv[1]))));
} catch {
  // Its files lie elsewhere in this version, and load when the run begins.
}

const chunks = [];
for await (const chunk of process.stdin) chunks.push(chunk);
if (!chunks.length) process.exit();
const { words, variables } = JSON.parse(Buffer.concat(chunks));
process.argv.splice(2, Infinity, ...words);
for (const name of ["NODE_OPTIONS", "SC_NODE_OPTIONS"]) delete process.env[name];
// Before version 4, Vitest would start a spare worker after the last test, and wait for it.
Object.assign(process.env, { VITEST_MIN_FORKS: "0", VITEST_MIN_THREADS: "0", ...process.env, ...variables });
