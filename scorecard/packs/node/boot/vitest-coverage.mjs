// A coverage provider for Vitest that writes V8's data as NODE_V8_COVERAGE does.
// It needs no package in the project, and the project's thresholds and filters, meant for whole runs, do not apply.
import { createRequire } from "node:module";

// A test's vi.mock("node:fs") would reach an import here, but not a require.
const builtin = createRequire(process.execPath);
const { randomUUID } = builtin("node:crypto");
const { writeFileSync } = builtin("node:fs");
const { Session } = builtin("node:inspector");
const { join } = builtin("node:path");
const { pathToFileURL } = builtin("node:url");

const folder = process.env.SC_V8_COVERAGE;
const INLINE_MAP = "//# source" + "MappingURL=data:application/json;";
const state = (globalThis[Symbol.for("scorecard.coverage")] ??= {});

function post(method, parameters) {
  let answer;
  state.session.post(method, parameters, (_, result) => (answer = result));
  return answer ?? {};
}

function described(script) {
  const code = post("Debugger.getScriptSource", { scriptId: script.scriptId }).scriptSource ?? "";
  const at = code.lastIndexOf(INLINE_MAP);
  const encoded = at < 0 ? null : /base64,([\w+/=]+)/.exec(code.slice(at));
  if (!encoded) return null;
  const data = JSON.parse(Buffer.from(encoded[1], "base64").toString());
  delete data.sourcesContent;
  // Vitest puts a wrapper before the first line, which the map knows nothing of.
  const shift = /^[^\n]*?=>\{\{/.exec(code)?.[0].length ?? 0;
  return { data, shift, lineLengths: code.split("\n").map((line) => line.length) };
}

export default {
  startCoverage() {
    if (state.session) return;
    state.session = new Session();
    state.session.connect();
    post("Profiler.enable");
    post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  },
  takeCoverage() {
    const all = post("Profiler.takePreciseCoverage").result ?? [];
    const result = all.filter(({ url }) => /^(?:file:|\/|\w:)/.test(url) && !url.includes("/node_modules/"));
    const maps = {};
    post("Debugger.enable");
    for (const script of result) {
      if (!script.url.startsWith("file:")) script.url = pathToFileURL(script.url).href;
      maps[script.scriptId] = described(script);
    }
    post("Debugger.disable");
    writeFileSync(join(folder, `${randomUUID()}.json`), JSON.stringify({ result, "source-map-cache": maps }));
    return {};
  },
  stopCoverage() {},
  getProvider() {
    let options;
    return {
      name: "scorecard",
      initialize: (vitest) => void (options = { ...vitest.config.coverage, reporter: [] }),
      resolveOptions: () => options,
      clean() {},
      onAfterSuiteRun() {},
      generateCoverage() {},
      reportCoverage() {},
    };
  },
};
