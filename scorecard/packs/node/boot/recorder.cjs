// Notes what each test file runs, reads and starts, in the folder that SC_RECORD names.
//
// Jest and `node --test` load it first, through NODE_OPTIONS; Vitest loads it through vitest-coverage.mjs. A test
// file's report has the form that NODE_V8_COVERAGE gives, with more fields. Under `node --test`, Node writes the
// coverage itself, and a report has only those fields. So has that of a check, which only reads files.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const KEY = Symbol.for("scorecard.recorder");
const INLINE_MAP = "//# source" + "MappingURL=data:application/json;";
// What Vitest, and Jest before version 30, put before a module's first line.
const WRAPPER = /^(?:'use strict';async \([^)]*\)=>\{\{|\(\{"Object\.<anonymous>":function\([^)]*\)\{)/;
// A loader also runs a library's top level, so only what it does itself is the runner's. All that a compiler does is.
const LOADER = /^node:internal\/modules|node_modules[\\/]jest-runtime[\\/]/;
const COMPILER =
  /node_modules[\\/](?:jest-(?:resolve|message-util|snapshot)|@jest[\\/]transform|ts-jest|ts-node|tsx|source-map-support|@cspotcode)[\\/]/;
const MODULE = /\.[cm]?[jt]sx?$|package\.json$/;
// With these options Node reads files, or starts more processes, before any of this is loaded.
const NOT_FOLLOWED = /^--(?:test$|watch|run$|env-file|(?:experimental-)?(?:permission|config-file|sea)|check$)|^-c$/;
const ACTIONS = {
  read: "readFile open createReadStream copyFile openAsBlob",
  exists: "exists access realpath readlink",
  stat: "stat lstat",
  list: "readdir opendir",
  opaque: "cp glob watch",
};

// Tests may replace any of these.
const { appendFileSync, writeFileSync, readFileSync, existsSync, realpathSync } = fs;
const { stringify, parse } = JSON;
const { now } = Date;
const { SC_RECORD: folder, SC_RECORD_ROOT: root, SC_RECORD_ARGUMENTS: ownArguments } = process.env;
const cwd = process.cwd.bind(process);
const isChild = Boolean(process.env.SC_RECORD_TEST);
const isNode = (file) => file === process.execPath || file === "node";
const temporary = require("node:os").tmpdir();

const compiled = new Map(); // By file name: the code that a runner gave to V8, and its source map if that is apart.
let inputs = null; // Null between test files.
let currentTest; // Gives the path of the test file that is running.
let session;
let realm;
let earlier = [];
let written = 0;

function write(report) {
  const name = `${process.pid}-${require("node:worker_threads").threadId}-${written++}-${process.hrtime()[1]}.json`;
  writeFileSync(path.join(folder, name), stringify(report));
}

/** For a run that is cut short: the files that it is to run, each that has passed, and any fault outside them. */
function tell(progress) {
  appendFileSync(path.join(folder, "progress.jsonl"), `${stringify({ at: now(), ...progress })}\n`);
}

/** Calls `before` ahead of a function, which keeps its own properties, such as `realpath.native`. */
function watch(holder, name, before) {
  if (typeof holder[name] !== "function") return;
  const told = (method) => (target, second, third) => {
    before(method === "apply" ? third : second, second);
    return Reflect[method](target, second, third);
  };
  holder[name] = new Proxy(holder[name], { apply: told("apply"), construct: told("construct") });
}

/** Whether the runner is loading a module, and no code of the project has asked for this. */
function isLoading(countsLoader = true) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: Infinity });
  const frames = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  let isInLibrary = false;
  for (const frame of Array.isArray(frames) ? frames : []) {
    const file = frame.getFileName() ?? "";
    if (COMPILER.test(file) || (countsLoader && !isInLibrary && LOADER.test(file))) return true;
    if (!file || file === __filename || /^node:|graceful-fs|jest-util/.test(file)) continue;
    if (!file.includes("node_modules")) return false;
    isInLibrary = true;
  }
  return false;
}

function noteFile(action, given, options) {
  if (!inputs || typeof given === "number" || !given || given.fd) return;
  const name = String(given);
  const file = path.resolve(cwd(), name.startsWith("file:") ? pathOf(name) : name);
  const isInside = file === root || file.startsWith(root + path.sep);
  if (file.includes(`${path.sep}node_modules`) || file.includes("\0")) return;
  if (!isInside && (action !== "read" || file.startsWith(temporary) || /^\/(?:proc|sys|dev)\//.test(file))) return;
  const key = `${options?.recursive ? "opaque" : action}:${file}`;
  if (inputs.has(key)) return;
  // A loader reads a package.json only when code requires it. V8 lists the modules that it reads, but not the data.
  const isRequired = action === "read" && file.endsWith(".json");
  if ((action === "read" && !MODULE.test(file)) || !isLoading(!isRequired)) inputs.add(key);
}

function pathOf(url) {
  try {
    return fileURLToPath(url);
  } catch {
    return url;
  }
}

/** What every synchronous start goes through, with its options complete. Asking for it must print no warning. */
function nativeSpawnSync() {
  try {
    if (/pending.deprecation/i.test([...process.execArgv, ...Object.entries(process.env)].join())) return null;
    const native = process.binding("spawn_sync");
    return typeof native.spawn === "function" ? native : null;
  } catch {
    return null;
  }
}

/** Whether the system starts Node, with no options, for this file of the project. */
function isNodeScript(file) {
  const noting = inputs;
  inputs = null;
  try {
    const isOwn = realpathSync(file).startsWith(root + path.sep) && !file.includes("node_modules");
    return isOwn && /^#! ?\/usr\/bin\/env node\n/.test(readFileSync(file, "latin1"));
  } catch {
    return false;
  } finally {
    inputs = noting;
  }
}

/** Has a child that is Node, and inherits our variables, record for the same test. Gives the input that stands for it. */
function follow({ file, args = [], envPairs = [], cwd: start } = {}) {
  const given = (name) => envPairs.findLast((pair) => pair.startsWith(`${name}=`))?.slice(name.length + 1);
  const test = currentTest?.();
  const isOurs = given("SC_RECORD") === folder && (given("NODE_V8_COVERAGE") ?? folder) === folder;
  if (!test || !isOurs || args.some((word) => NOT_FOLLOWED.test(word))) return null;
  if (!isNode(file)) {
    const program = file?.includes("/") && path.resolve(cwd(), start ?? "", file);
    if (!program || !isNodeScript(program)) return null;
    inputs.add(`read:${program}`); // Its first line and its mode decide how it starts.
  }
  const token = `${process.pid}-${require("node:worker_threads").threadId}-${written++}-${Date.now()}`;
  const added = {
    NODE_OPTIONS: `--require ${stringify(__filename)} ${given("NODE_OPTIONS") ?? ""}`.trim(),
    NODE_V8_COVERAGE: folder,
    SC_RECORD_TEST: test,
    SC_RECORD_CHILD: token,
  };
  const kept = envPairs.filter((pair) => !(pair.split("=", 1)[0] in added));
  envPairs.splice(0, Infinity, ...kept, ...Object.entries(added).map((pair) => pair.join("=")));
  // V8 does not list a script that is missing or does not parse.
  const script = args.slice(1).find((word) => MODULE.test(word) && !/\s|node_modules/.test(word));
  if (script) noteFile("read", path.resolve(cwd(), start ?? "", script));
  return `child:${token}`;
}

function watchInputs() {
  for (const [action, names] of Object.entries(ACTIONS)) {
    const note = ([file, options]) => noteFile(action, file, options);
    for (const name of names.split(" ")) {
      watch(fs, name, note);
      watch(fs, `${name}Sync`, note);
      watch(fs.promises, name, note);
    }
  }
  const children = require("node:child_process");
  // A compiler's helper is no input, but the command of tsx starts the script in another Node.
  const counts = (options) => (isChild && isNode(options?.file) && !/esbuild/.test(options.args)) || !isLoading();
  const started = ([options]) => inputs && counts(options) && inputs.add(follow(options) ?? "opaque:");
  const unseen = () => started([]);
  watch(children.ChildProcess.prototype, "spawn", started);
  const native = nativeSpawnSync();
  if (native) watch(native, "spawn", started);
  for (const name of native ? [] : ["spawnSync", "execSync", "execFileSync"]) watch(children, name, unseen);
  watch(require("node:worker_threads"), "Worker", unseen);
  watch(process, "loadEnvFile", ([file]) => noteFile("read", file ?? ".env"));
  Module.syncBuiltinESMExports();
}

function watchCompiler() {
  const vm = require("node:vm");
  const note = (words) => {
    const options = words.find((word) => word?.filename ?? word?.identifier);
    const name = options?.filename ?? options?.identifier;
    if (typeof name !== "string" || typeof words[0] !== "string" || name.includes("node_modules")) return;
    // Vitest 5.1 keeps the map beside the code.
    const map = realm?.__vitest_worker__?.evaluatedModules?.getModuleById?.(name)?.meta?.sourceMap;
    compiled.set(pathOf(name), { code: words[0], map });
    if (!path.isAbsolute(pathOf(name)) || name.includes("?") || name.includes("\0")) inputs?.add(`virtual:${name}`);
  };
  for (const name of ["runInThisContext", "compileFunction", "Script", "SourceTextModule"]) watch(vm, name, note);
  watch(vm, "runInContext", ([code, , options]) => note([code, options]));
}

function post(method, parameters) {
  let answer;
  session.post(method, parameters, (_, result) => (answer = result));
  return answer ?? {};
}

/** Starts on a test file. `global` is Vitest's, which several files may share. */
function begin(global) {
  if (!session) {
    watchCompiler();
    watchInputs();
    session = new (require("node:inspector").Session)();
    session.connect();
    post("Profiler.enable");
    // It is never stopped: V8 would then lose the blocks of functions that it has compiled before.
    post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  }
  if (!global || global !== realm) earlier = [];
  realm = global;
  if (global) currentTest = () => global.__vitest_worker__?.filepath;
  inputs = new Set();
}

/** The name of a file that describes a script as NODE_V8_COVERAGE does. Test files that load the same code share it. */
function describe(script, mapFile) {
  if (script.name) return script.name;
  const at = script.code.lastIndexOf(INLINE_MAP);
  const inline = at < 0 ? null : /base64,([\w+/=]+)/.exec(script.code.slice(at));
  const apart = () => (mapFile && existsSync(mapFile) ? readFileSync(mapFile) : "");
  const text = script.map ?? (inline ? Buffer.from(inline[1], "base64") : apart());
  script.name = require("node:crypto").createHash("sha1").update(script.code).update(String(text)).digest("hex");
  const file = path.join(folder, `${script.name}.map`);
  if (!existsSync(file)) {
    const { mappings, sources, sourceRoot } = (text && parse(String(text))) || {};
    const data = typeof mappings === "string" ? { mappings, sources: sources ?? [], sourceRoot } : null;
    const lineLengths = script.code.split("\n").map((line) => line.length);
    writeFileSync(file, stringify({ data, lineLengths, shift: WRAPPER.exec(script.code)?.[0].length ?? 0 }));
  }
  return script.name;
}

function end(test, more = {}, mapFiles = new Map()) {
  const used = [...(inputs ?? [])];
  inputs = null;
  try {
    write({ test, inputs: used, earlier, ...more, ...coverage(mapFiles) });
  } catch {
    // The test's verdict must stand. With no report it runs again next time, and CRAP says that it lacks coverage.
  }
  if (realm) {
    earlier = [...earlier, test];
    inputs = new Set();
  }
}

function coverage(mapFiles) {
  const scripts = post("Profiler.takePreciseCoverage").result ?? [];
  const result = scripts.filter(({ url }) => /^(?:file:|\/|\w:[\\/])/.test(url) && !url.includes("node_modules"));
  const maps = {};
  for (const each of result) {
    const file = pathOf(each.url);
    const script = compiled.get(file);
    const length = each.functions[0]?.ranges[0].startOffset === 0 ? each.functions[0].ranges[0].endOffset : null;
    // Node may have loaded the same file by itself.
    const isSame = script && (length === null || each.functions[0].functionName || length === script.code.length);
    if (isSame) maps[each.scriptId] = describe(script, mapFiles.get(file));
    each.url = require("node:url").pathToFileURL(file).href;
  }
  return { result, "source-map-cache": maps };
}

/** What runs outside the tests' sandbox, and so counts for every test, and the settings that bear on the report. */
function jestSettings(runtime) {
  const [project, run] = [runtime._config ?? {}, runtime._globalConfig ?? {}];
  const names = ["globalSetup", "globalTeardown", "testEnvironment", "resolver", "runner", "snapshotResolver"];
  const named = [...names.flatMap((name) => [project[name], run[name]]), ...(project.transform ?? []).flat()];
  const native = Object.keys(require.cache);
  return {
    shared: [...named, ...native].filter((each) => typeof each === "string" && !each.includes("node_modules")),
    hasNamePattern: Boolean(run.testNamePattern),
    bails: Boolean(run.bail),
  };
}

/** With several projects, a file may be run again by another, or by another runner. */
function tellOfJest([tests], runner) {
  if (runner._globalConfig?.projects?.length > 1 || !runner.on) return;
  tell({ listed: tests.map((test) => test.path) });
  // A file that logs after its end has passed, and fails the run.
  const timer = setInterval(() => process.exitCode && (tell({ fault: true }), clearInterval(timer)), 100).unref();
  runner.on("test-file-success", ([test, result]) => {
    if (!result.failureMessage && !result.testExecError && !result.numFailingTests) {
      const tests = result.testResults.map(({ ancestorTitles, title, status }) => ({ ancestorTitles, title, status }));
      tell({ passed: test.path, tests });
    }
  });
}

/** Jest 26 gives an object, and later versions a Map. */
function jestMapFiles(runtime) {
  const files = runtime.getSourceMaps();
  return files instanceof Map ? files : new Map(Object.entries(files));
}

/** Tests that run in Jest's own process see its arguments, and may parse them. They must not see those that we add. */
function restoreArguments(runtime) {
  const argv = runtime._environment?.global?.process?.argv;
  if (ownArguments && argv?.includes("--testLocationInResults")) argv.splice(2, Infinity, ...parse(ownArguments));
}

function watchJest() {
  const load = Module._load;
  let running;
  Module._load = function (name) {
    const exported = load.apply(this, arguments);
    const scheduler = /(?:^|[\\/])jest-runner(?:$|[\\/]build[\\/]index\.js$)/.test(name) && exported?.default?.prototype;
    if (scheduler && !scheduler[KEY]) watch(Object.assign(scheduler, { [KEY]: true }), "runTests", tellOfJest);
    const isRuntime = /(?:^|[\\/])jest-runtime(?:$|[\\/]build[\\/]index\.js$)/.test(name);
    const runtime = isRuntime && (exported?.default ?? exported)?.prototype; // Jest 26 exports the class itself.
    if (!runtime || runtime[KEY]) return exported;
    runtime[KEY] = true;
    const seen = new WeakSet();
    const start = (_, instance) => {
      if (seen.has(instance)) return;
      seen.add((running = instance));
      currentTest = () => instance._testPath;
      restoreArguments(instance);
      begin();
    };
    for (const method of ["requireModule", "requireInternalModule", "unstable_importModule"]) watch(runtime, method, start);
    watch(runtime, "teardown", (_, instance) => {
      if (instance === running) end(instance._testPath, { settings: jestSettings(instance) }, jestMapFiles(instance));
      running = undefined;
    });
    return exported;
  };
}

function watchProcess() {
  // A test's own children inherit the variable, and their coverage counts for it.
  const test = (process.env.SC_RECORD_TEST ??= process.argv[1]);
  const token = process.env.SC_RECORD_CHILD;
  delete process.env.SC_RECORD_CHILD;
  currentTest = () => test;
  inputs = new Set();
  watchInputs();
  process.on("exit", (code) => {
    const used = [...inputs];
    inputs = null;
    write({ test, inputs: used, pid: process.pid, token, result: [] });
    if (!isChild && code === 0) tell({ passed: test });
  });
}

module.exports = process[KEY] ??= { begin, end, write, tell };

const runner = process.env.SC_RECORD_RUNNER;
if (process.env.SC_RECORD_CHILD || runner === "check" || (runner === "node" && process.env.NODE_TEST_CONTEXT)) {
  if (require("node:worker_threads").isMainThread) watchProcess();
} else if (runner === "jest") {
  watchJest();
}
