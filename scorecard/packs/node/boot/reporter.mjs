// A reporter for `node --test`: one line of JSON for each test that ends.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

export default async function* report(events) {
  const names = new Map();
  const printed = new Map();
  for await (const { type, data } of events) {
    if (type === "test:enqueue" && resolve(data.name) === (data.file ?? resolve(data.name))) {
      process[Symbol.for("scorecard.recorder")]?.tell({ listed: [resolve(data.name)] });
    } else if (type === "test:stderr") {
      printed.set(data.file, ((printed.get(data.file) ?? "") + data.message + "\n").slice(-8000));
    } else if (type === "test:start") {
      names.set(data.file, [...(names.get(data.file) ?? []).slice(0, data.nesting), data.name]);
    } else if (type === "test:pass" || type === "test:fail") {
      yield JSON.stringify(row(type, data, names.get(data.file) ?? [], printed.get(data.file) ?? "")) + "\n";
    }
  }
}

function row(type, data, outer, printed) {
  const error = data.details?.error;
  const cause = error?.cause ?? error;
  const ended = type === "test:pass" ? "passed" : "failed";
  // A group is no test, and fails with its tests. The tests that its failure cancels add nothing either.
  const follows = error ? ["subtestsFailed", "cancelledByParent"].includes(error.failureType) : data.details?.type === "suite";
  return {
    name: [...outer.slice(0, data.nesting), data.name].join(" > "),
    file: data.file?.startsWith("file:") ? fileURLToPath(data.file) : (data.file ?? ""),
    line: data.line ?? null,
    status: data.skip || data.todo || follows ? "skipped" : ended,
    message: error ? String(cause?.message ?? cause) : "",
    detail: error ? String(cause?.stack ?? printed) : "",
  };
}
