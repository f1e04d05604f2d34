// Parses each listed file without running it, and prints [path, line, column, message] for each that fails.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const vm = require("node:vm");

const parsers = {
  commonjs: (code) => vm.compileFunction(code, ["exports", "require", "module", "__filename", "__dirname"]),
  module: (code) => new vm.SourceTextModule(code),
};

function failure(kind, code) {
  try {
    parsers[kind](code);
    return null;
  } catch (error) {
    return error;
  }
}

// A module's error has no place, but `node --check` prints one.
function place(kind, code) {
  const { stderr } = spawnSync(process.execPath, [`--input-type=${kind}`, "--check"], { input: code, encoding: "utf8" });
  const found = /^\[stdin\]:(\d+)\n.*\n(\s*)/m.exec(stderr || "");
  return found ? [Number(found[1]), found[2].replace(/\n/g, "").length + 1] : [1, 1];
}

const rows = [];
for (const [path, file, given] of JSON.parse(fs.readFileSync(process.argv[2], "utf8"))) {
  const code = fs.readFileSync(file, "utf8").replace(/^\uFEFF/, "").replace(/^#!/, "//");
  const kind = given || (/^\s*(?:import\s*[\w{*"']|export\s)/m.test(code) ? "module" : "commonjs");
  const error = failure(kind, code);
  if (error && (given || failure(kind === "module" ? "commonjs" : "module", code))) {
    rows.push([path, ...place(kind, code), error.message]);
  }
}
process.stdout.write(JSON.stringify(rows));
