// Loaded in place of ESLint's own entry point, to serve one run after another as job/kept.py describes.
// Plugins remember what they read. So every read is noted, and the process ends once any of it has changed.
import assert from "node:assert";
import childProcess from "node:child_process";
import fs from "node:fs";
import { Session } from "node:inspector";
import Module, { createRequire, syncBuiltinESMExports } from "node:module";
import { Socket } from "node:net";
import path from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import threads from "node:worker_threads";

const READS = {
  content: "readFile open",
  kind: "stat lstat exists access realpath readlink",
  listing: "readdir opendir",
};
const ESTREE = "/@typescript-eslint/typescript-estree/";
const SOURCE = /\.(?:[cm]?[jt]sx?|vue|svelte)$/;
const OWN_FOLDER = /\/\.sc(?:\/|$)/; // Each run writes to it, and TypeScript lists every folder.
const SCRIPT = /\.[cm]?[jt]sx?$/;
const SPECIFIER = /\b((?:from|import|require)[\s(]*)(["']).*?\2/g;

const { closeSync, openSync, readFileSync, readdirSync, statSync } = fs;
const realpath = fs.realpathSync.native;
const require = createRequire(realpath(process.argv[1]));
const noted = new Map(); // From "aspect:path" to a function that tells whether it is still as it was.
const inPrograms = new Map(); // The same, for what typescript-eslint's programs hold. These can be brought up to date.
const reparsers = new Map(); // By the same keys, a function that gives the programs a file's present text.
let last = {}; // The last run's question and result. The base is asked the same after each edit of a file.
let linted = new Set();
let isSpent = false; // It may hold something whose changes we cannot see.
let holdsSources = false; // A plugin has read some of the project's code, which the next edit may change.

const aspects = {
  content(file) {
    const { ino, size, mtimeMs, ctimeMs } = statSync(file, { throwIfNoEntry: false }) ?? {};
    return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
  },
  kind(file) {
    const status = statSync(file, { throwIfNoEntry: false });
    return status && `${status.isDirectory()} ${realpath(file)}`;
  },
  listing: (folder) => readdirSync(folder).join("/"),
  inode: (folder) => statSync(folder).ino,
};

function look(aspect, file) {
  try {
    return aspects[aspect](file);
  } catch (error) {
    return error.code;
  }
}

function note(aspect, file, notes = noted) {
  if (notes.has(`${aspect}:${file}`)) return;
  const was = look(aspect, file);
  notes.set(`${aspect}:${file}`, () => look(aspect, file) === was);
}

function stack() {
  const { stackTraceLimit, prepareStackTrace } = Error;
  Object.assign(Error, { stackTraceLimit: Infinity, prepareStackTrace: (_, frames) => frames });
  const frames = new Error().stack.map((frame) => frame.getFileName() ?? "");
  Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  return frames.filter((name) => name !== import.meta.url);
}

// ESLint reads the files to lint anew in each run.
function noteRead(aspect, file) {
  if (!file.includes("/node_modules/")) {
    const frames = stack();
    const callers = frames.filter((name) => name.includes("/") && !name.startsWith("node:"));
    if (linted.has(file) && callers[0]?.includes("/node_modules/eslint/lib/")) return;
    if (!file.endsWith(".json") && callers.some((name) => name.includes(ESTREE))) {
      return OWN_FOLDER.test(file) || note(aspect, file, inPrograms);
    }
    const isLoaded = frames.find((name) => name.includes("/"))?.startsWith("node:internal/modules/");
    holdsSources ||= aspect === "content" && SOURCE.test(file) && !isLoaded;
  }
  note(aspect, file);
}

function before(owner, name, call) {
  if (typeof owner[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    apply: (target, self, given) => (call(...given), Reflect.apply(target, self, given)),
    construct: (target, given, kind) => (call(...given), Reflect.construct(target, given, kind)),
  });
}

function watch() {
  for (const [aspect, names] of Object.entries(READS)) {
    const onRead = (given) => {
      if (isSpent || typeof given === "number") return;
      const file = given instanceof URL ? fileURLToPath(given) : path.resolve(String(given));
      if (!noted.has(`${aspect}:${file}`)) noteRead(aspect, file);
    };
    for (const name of names.split(" ")) {
      for (const [owner, each] of [[fs, name], [fs, `${name}Sync`], [fs.promises, name]]) before(owner, each, onRead);
      if (name === "realpath") for (const owner of [fs.realpath, fs.realpathSync]) before(owner, "native", onRead);
    }
  }
  // What another thread, another process or native code reads is out of sight.
  const unseen = [[threads, "Worker"], [process, "dlopen"], [childProcess.ChildProcess.prototype, "spawn"]];
  for (const name of ["spawnSync", "execSync", "execFileSync"]) unseen.push([childProcess, name]);
  for (const owner of [fs, fs.promises]) unseen.push([owner, "glob"], [owner, "globSync"]);
  for (const [owner, name] of unseen) before(owner, name, () => (isSpent = true));
  syncBuiltinESMExports();
  note("inode", process.cwd());
}

// Node reads modules, and the manifests that lead to them, without `fs`. They are noted after the run that loads them.
function noteModules(began) {
  const files = Object.keys(require.cache);
  const inspector = new Session();
  inspector.connect();
  inspector.on("Debugger.scriptParsed", ({ params: { url } }) => {
    if (url.startsWith("file:")) files.push(fileURLToPath(url));
  });
  inspector.post("Debugger.enable");
  inspector.disconnect();
  const folders = new Set(files.map(path.dirname));
  // A new file beside the project's own modules may be one that they had looked for.
  for (const folder of folders) if (!`${folder}/`.includes("/node_modules/")) note("listing", folder);
  for (const folder of folders.add(process.cwd())) {
    folders.add(path.dirname(folder));
    files.push(path.join(folder, "package.json"));
  }
  for (const file of files.filter((each) => !noted.has(`content:${each}`))) {
    note("content", file);
    isSpent ||= statSync(file, { throwIfNoEntry: false })?.ctimeMs >= began;
  }
}

// A program holds the text that the parser was last given for a file, which need not be the text on disk.
function watchParser(parser) {
  const parse = parser.parseAndGenerateServices;
  parser.parseAndGenerateServices = (text, options) => {
    if (options?.filePath && (options.project || options.projectService || options.EXPERIMENTAL_useProjectService)) {
      const file = path.resolve(options.filePath);
      inPrograms.set(`content:${file}`, () => ownRead(file) === text);
      const again = () => parser.parseAndGenerateServices(ownRead(file) || assert.fail("It may be gone."), options);
      if (SCRIPT.test(file)) reparsers.set(`content:${file}`, again);
    }
    return parse(text, options);
  };
}

function watchModules() {
  const { load } = Module.prototype;
  Module.prototype.load = function (file) {
    load.call(this, file);
    if (file.endsWith(`${ESTREE}dist/parser.js`)) watchParser(this.exports);
  };
}

// As in an editor, a program takes in an edit when the file is parsed again. After any other change it is built anew.
function updatePrograms() {
  const stale = [...inPrograms].filter(([, isSame]) => !isSame()).map(([key]) => key);
  if (stale.length) last = {};
  try {
    if (stale.every((key) => reparsers.has(key))) return stale.forEach((key) => reparsers.get(key)());
  } catch {} // The file no longer parses, or has left the project.
  forget();
}

// Drops typescript-eslint's programs, through the functions with which its own tests start afresh.
function forget() {
  inPrograms.clear();
  reparsers.clear();
  for (const [file, { exports }] of Object.entries(require.cache)) {
    const module = file.split(`${ESTREE}dist/`)[1];
    // These would also drop the folders of ESLint's settings, which it learns only as they load.
    if (!module || /^(?:index|clear-caches|use-at-your-own-risk|.*candidate.*)\.js$/.test(module)) continue;
    for (const name of Object.keys(exports)) if (name.startsWith("clear")) exports[name]();
    if (module === "parser.js" && !exports.clearParseAndGenerateServicesCalls) process.exit();
  }
}

async function run(words, text = null) {
  const printed = ["", ""];
  [process.stdout, process.stderr].forEach((stream, number) => {
    stream.write = (text, ...rest) => ((printed[number] += text), rest.find((each) => each?.call)?.(), true);
  });
  linted = new Set(words.map((word) => path.resolve(word)));
  process.argv.splice(2, Infinity, ...words);
  return [await require("../lib/cli").execute(process.argv, text, true), ...printed];
}

async function answer(words) {
  const question = JSON.stringify(words.map((word) => [word, word.startsWith("./") && ownRead(word)]));
  if (question !== last.question) last = { question, result: await run(words) };
  return last.result;
}

function ownRead(file) {
  try {
    const handle = openSync(file);
    const text = readFileSync(handle, "utf8");
    closeSync(handle);
    return text;
  } catch {
    return ""; // It may have been deleted since.
  }
}

// The first way lints one of the files with its imports pointed elsewhere. The others only load the settings, or ESLint.
function prepare(words, step) {
  const isFile = (word, index) => word.startsWith("./") && index > words.indexOf("--format=json");
  const [options, files] = [words.filter((...each) => !isFile(...each)), words.filter(isFile)];
  const file = files.find((each) => SOURCE.test(each)) ?? files[0];
  if (step > 0) return run(step === 1 ? [...options, "--print-config", file] : ["--version"]);
  const text = ownRead(file).replace(SPECIFIER, '$1"node:path"');
  return run([...options, "--stdin", "--stdin-filename", file], text);
}

process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(/ \S+$/, ""); // A plugin's child must not load this file.
process.env.TSESTREE_SINGLE_RUN = "false"; // Its programs for a single run cannot take in an edit.
const keeper = new Socket({ fd: 0 });
const reply = (value) => new Promise((sent) => keeper.write(`${JSON.stringify(value)}\n`, sent));
Object.defineProperty(process, "stdin", { value: Readable.from([]) });
watch();
watchModules();
for await (const line of createInterface({ input: keeper })) {
  if (![...noted.values()].every((isSame) => isSame())) break;
  const began = Date.now();
  const request = JSON.parse(line);
  updatePrograms();
  const result = await (request.run ? answer(request.run) : prepare(request.prepare, request.step));
  if (request.run) await reply({ result, is_fragile: isSpent || holdsSources });
  noteModules(began);
  if (isSpent || (request.prepare && holdsSources)) break;
  if (request.prepare) await reply(true);
}
process.exit();
