// A coverage provider for Vitest that hands each test file to recorder.cjs.
// It needs no package in the project, and the project's thresholds, meant for whole runs, do not apply.
import { createRequire } from "node:module";

// A test's vi.mock("node:fs") would reach an import here, but not a require.
const recorder = process[Symbol.for("scorecard.recorder")] ?? createRequire(process.execPath)(process.env.SC_RECORDER);

/** The files that run outside the tests, or before the recorder starts, and so count for every test. */
function shared({ config, vite, server }) {
  const named = [config.globalSetup, config.environment, config.runner, config.diff, config.snapshotEnvironment];
  const imported = (vite ?? server)?.config?.configFileDependencies;
  return [named, config.snapshotSerializers, imported].flat(2).filter((each) => typeof each === "string");
}

function settings(vitest) {
  const projects = [vitest, ...vitest.projects];
  return {
    shared: projects.flatMap(shared),
    hasNamePattern: projects.some(({ config }) => config.testNamePattern || config.tagsFilter?.length),
    bails: projects.some(({ config }) => config.bail),
    sharesState: projects.some(({ config }) => [config, config.poolOptions?.[config.pool]].some((each) => each?.isolate === false)),
  };
}

/** The compiler that checks a test file's types reads any file that it likes. */
function noteTypeChecks(vitest) {
  const checked = vitest.state.getFiles().filter((file) => file.meta?.typecheck);
  for (const { filepath } of checked) recorder.write({ test: filepath, inputs: ["opaque:"], result: [] });
}

function testsOf({ tasks }, ancestorTitles = []) {
  return tasks.flatMap((task) =>
    task.tasks
      ? testsOf(task, [...ancestorTitles, task.name])
      : { ancestorTitles, title: task.name, status: task.result?.state === "pass" ? "passed" : "skipped" },
  );
}

/** With several projects, or checks of types, a file that has passed may be run again. Unisolated, it affects the rest. */
function tellProgress(vitest) {
  const told = new Set();
  const timer = setInterval(() => {
    const isApart = vitest.projects.length <= 1 && !vitest.config.typecheck?.enabled && !settings(vitest).sharesState;
    if (!isApart) return clearInterval(timer);
    if (vitest.state.getUnhandledErrors().length) {
      recorder.tell({ fault: true });
      return clearInterval(timer);
    }
    for (const file of vitest.state.getFiles().filter((each) => each.result?.state === "pass" && !told.has(each.id))) {
      if (!told.size) {
        recorder.write({ settings: settings(vitest), result: [] });
        recorder.tell({ listed: vitest.state.getPaths?.() ?? [] });
      }
      told.add(file.id);
      recorder.tell({ passed: file.filepath, tests: testsOf(file) });
    }
  }, 100).unref();
}

export default {
  startCoverage: () => void recorder.begin(globalThis),
  takeCoverage() {
    recorder.end(globalThis.__vitest_worker__.filepath);
    return {};
  },
  stopCoverage() {},
  getProvider() {
    let context, options;
    return {
      name: "scorecard",
      initialize(vitest) {
        tellProgress((context = vitest));
        options = { ...vitest.config.coverage, reporter: [] };
      },
      resolveOptions: () => options,
      clean() {},
      onAfterSuiteRun() {},
      generateCoverage() {
        noteTypeChecks(context);
        recorder.write({ settings: settings(context), result: [] });
      },
      reportCoverage() {},
    };
  },
};
