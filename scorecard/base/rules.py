"""Each rule's gate, severity, explanation and remedy. Reports, SARIF and the docs all read this table."""

from typing import Literal, NamedTuple

DEFAULT_GATES = ("types", "tests", "crap", "secrets", "lint")
GATES = (*DEFAULT_GATES, "sca", "spec", "mutation", "html", "links", "a11y", "weakening")

ENGINES = {
    "compile": "types",
    "tests": "tests",
    "coverage": None,
    "complexity": "crap",
    "crap": "crap",
    "sca": "sca",
    "html": "html",
    "a11y": "a11y",
    "links": "links",
    "secrets": "secrets",
    "perf": None,
    "spec": "spec",
    "lint": "lint",
    "mutation": "mutation",
    "llm": None,
    "test_value.weakening": "weakening",
}
"""Every engine in report order, with the gate that its findings fail."""


class Rule(NamedTuple):
    id: str  # "family.*" serves every rule of the family that has no row of its own.
    engine: str
    severity: Literal["error", "warning", "info"]
    finding_id: str  # A pattern over file, line, column, symbol, key and engine.
    summary: str
    explanation: str
    remedy: str

    @property
    def disposition(self) -> str:
        if self.engine == "perf":
            return "ignore"
        return "ask" if self.severity == "warning" else "fix"


RULES = (
    Rule(
        "compile.error", "compile", "error", "compile:{file}:{line}:{column}",
        "Code does not compile or type-check",
        "The compiler or the project's type checker reports an error. Code that does not compile always fails. "
        "A type checker's error fails a change only when the base does not have it.",
        "Fix the error at this line.",
    ),
    Rule(
        "compile.failed", "compile", "error", "compile:failed",
        "The project does not build",
        "The build failed, and its output names no line of the project's source.",
        "Run the command yourself, and mend what stops it.",
    ),
    Rule(
        "test.failed", "tests", "error", "test:{file}:{symbol}",
        "A test fails",
        "A test failed, or its file could not be loaded. A failing test always fails the gate, even when it "
        "failed before the change.",
        "Fix the code or the test, then rerun it.",
    ),
    Rule(
        "lint.failed", "lint", "error", "lint:{file}:{line}:{key}",
        "The linter reports a problem",
        "The project's linter, with the project's settings, reports this. In a change it fails only when the "
        "base does not have it.",
        "Fix it, or silence it in the linter's own way.",
    ),
    Rule(
        "command.failed", "", "error", "{engine}:{file}:{line}:{key}",
        "A configured command reports a problem",
        "The command that analyzer.toml gives for this gate reports this, or ended with a failing status.",
        "Fix it, or run the command yourself to see more.",
    ),
    Rule(
        "crap.over_threshold", "crap", "error", "crap:{file}:{symbol}",
        "A function is too complex for its test coverage",
        "CRAP is CC^2 * (1 - coverage)^3 + CC, where CC is cyclomatic complexity. In a change it fails when a "
        "function crosses gates.crap_threshold, or is over it and gets worse.",
        "Add tests for its untested branches, or split the function.",
    ),
    Rule(
        "complexity.untested", "complexity", "error", "complexity:{file}:{symbol}",
        "A complex function has no test at all",
        "The function's complexity is at or above gates.new_fn_untested_cc, and no test reaches it.",
        "Add a test that calls it, or split the function.",
    ),
    Rule(
        "coverage.missing", "coverage", "warning", "coverage:missing",
        "Coverage was not measured",
        "Functions with no coverage record get no CRAP score. They are never counted as 0% covered.",
        "Make the test suite run to its end.",
    ),
    Rule(
        "sca.undeclared_dependency", "sca", "warning", "sca:{file}:{key}",
        "An import is not declared",
        "The import names a known or installed package that the project's manifests do not declare. It works "
        "only while something else happens to install that package.",
        "Declare the dependency in the project's manifest, or remove the import.",
    ),
    Rule(
        "sca.hallucinated_import", "sca", "warning", "sca:{file}:{key}",
        "An import names nothing that exists",
        "The evidence at hand shows that nothing can provide this import.",
        "Correct the name, or add the module.",
    ),
    Rule(
        "sca.import_unresolved", "sca", "warning", "sca:{file}:{key}",
        "An import could not be resolved",
        "The import is not built in, local, declared or installed. No package index is asked, so it may be a "
        "real package or a made-up name.",
        "Check that the package exists and is the one you mean, then declare it.",
    ),
    Rule(
        "secrets.*", "secrets", "error", "secrets:{file}:{line}",
        "A credential is in the source",
        "The text has the form of a token, key or password. Its value is never printed, and never sent anywhere.",
        "Revoke it, and read it from the environment or a secret store. If it is not a secret, add a comment "
        "`sc:allow` on its line.",
    ),
    Rule(
        "secrets.unreadable", "secrets", "error", "secrets:unreadable:{file}",
        "A path could not be scanned for secrets",
        "A file or folder that cannot be read may hold a secret.",
        "Make it readable, or add it to scope.exclude.",
    ),
    Rule(
        "secrets.partial", "secrets", "error", "secrets:partial:{file}",
        "A file was only partly scanned for secrets",
        "The part that was not scanned may hold a secret.",
        "Check the file yourself, then add it to scope.exclude.",
    ),
    Rule(
        "secrets.empty_scope", "secrets", "error", "secrets:empty-scope",
        "The secrets scan had no files",
        "A scan of no files proves nothing, so it does not pass.",
        "Check the path and scope.exclude.",
    ),
    Rule(
        "secrets.skipped_object", "secrets", "info", "secrets:skipped-object:{file}",
        "A file's content was not scanned for secrets",
        "Compiled code, encrypted or damaged archives, and formats such as 7z and PDF are not read.",
        "Check the file yourself, or keep it out of the repository. Add it to scope.exclude to drop this note.",
    ),
    Rule(
        "coverage.unmatched", "coverage", "warning", "coverage:unmatched",
        "Some functions have no coverage record",
        "The coverage report leaves them out, often because this build does not compile them. They get no score.",
        "Run the tests with the features or the target that build them.",
    ),
    Rule(
        "perf.nested_loop", "perf", "warning", "perf:{file}:{symbol}:perf.nested_loop",
        "A loop runs inside a loop",
        "Its time may grow with the square of the input. This hint fails no gate.",
        "If the input can be large, look the inner items up in a map or a set.",
    ),
    Rule(
        "perf.clone_in_loop", "perf", "warning", "perf:{file}:{symbol}:perf.clone_in_loop",
        "A value is cloned inside a loop",
        "Each turn of the loop may allocate. This hint fails no gate.",
        "Borrow the value, or clone it once before the loop.",
    ),
    Rule(
        "html.doctype", "html", "error", "html:{file}:{line}:html.doctype",
        "The page has no doctype",
        "Browsers lay such a page out in quirks mode.",
        "Start the file with <!doctype html>.",
    ),
    Rule(
        "html.viewport", "html", "error", "html:{file}:{line}:html.viewport",
        "The page has no viewport",
        "Phones show such a page at desktop width.",
        'Add <meta name="viewport" content="width=device-width, initial-scale=1">.',
    ),
    Rule(
        "html.parse", "html", "error", "html:{file}:{line}:html.parse",
        "The HTML has a parse error",
        "The HTML standard names this an error. Browsers repair it, not always as meant.",
        "Correct the markup at this line.",
    ),
    Rule(
        "html.unclosed", "html", "error", "html:{file}:{line}:html.unclosed",
        "An element is never closed",
        "What follows it becomes its content.",
        "Add its end tag.",
    ),
    Rule(
        "html.misnested", "html", "error", "html:{file}:{line}:html.misnested",
        "An end tag is stray or out of order",
        "Browsers rearrange the page to make sense of it.",
        "Close elements in the reverse of the order that they open.",
    ),
    Rule(
        "links.missing", "links", "warning", "links:{file}:{line}:{key}",
        "A link points at nothing",
        "The link's target is no file or folder of the project. Links to other sites are not followed.",
        "Correct the link, or add the file.",
    ),
    Rule(
        "a11y.img-alt", "a11y", "warning", "a11y:{file}:{line}:img-alt",
        "An image has no text alternative",
        "A screen reader has nothing to say for the image. WCAG 1.1.1.",
        'Add alt="...", or alt="" if the image only decorates.',
    ),
    Rule(
        "a11y.label", "a11y", "warning", "a11y:{file}:{line}:label",
        "A form control has no label",
        "A screen reader cannot say what the control is for. WCAG 1.3.1.",
        "Add a <label for>, wrap it in a <label>, or add aria-label.",
    ),
    Rule(
        "a11y.name", "a11y", "warning", "a11y:{file}:{line}:name",
        "A link or button has no name",
        "A screen reader cannot say what it does. WCAG 4.1.2.",
        "Give it text, an image with alt, or aria-label.",
    ),
    Rule(
        "a11y.heading-order", "a11y", "warning", "a11y:{file}:{line}:heading-order",
        "A heading skips a level",
        "People who move by headings take a gap for missing content. WCAG 1.3.1.",
        "Use the next level down, and size it with CSS.",
    ),
    Rule(
        "a11y.html-lang", "a11y", "warning", "a11y:{file}:{line}:html-lang",
        "The page does not name its language",
        "A screen reader needs the language to pronounce the text. WCAG 3.1.1.",
        'Add lang to <html>, such as lang="en".',
    ),
    Rule(
        "a11y.document-title", "a11y", "warning", "a11y:{file}:{line}:document-title",
        "The page has no title",
        "The title is the first thing that a screen reader says. WCAG 2.4.2.",
        "Add a <title> with text.",
    ),
    Rule(
        "a11y.landmark", "a11y", "warning", "a11y:{file}:{line}:landmark",
        "The page has no landmark",
        "Landmarks let people skip to the content. WCAG 2.4.1.",
        "Put the content in <main>.",
    ),
    Rule(
        "a11y.duplicate-id", "a11y", "warning", "a11y:{file}:{line}:duplicate-id",
        "An id is used twice",
        "Labels and ARIA references find only the first element. WCAG 4.1.2.",
        "Make the id unique.",
    ),
    Rule(
        "a11y.tabindex", "a11y", "warning", "a11y:{file}:{line}:tabindex",
        "A tabindex is above 0",
        "It pulls the element ahead of the page's own focus order. WCAG 2.4.3.",
        "Use 0, and order the markup as focus should move.",
    ),
    Rule(
        "a11y.autoplay", "a11y", "warning", "a11y:{file}:{line}:autoplay",
        "Sound plays by itself with no controls",
        "It drowns a screen reader, and cannot be stopped. WCAG 1.4.2.",
        "Add controls or muted, or remove autoplay.",
    ),
    Rule(
        "a11y.contrast", "a11y", "warning", "a11y:{file}:{line}:contrast",
        "Text has too little contrast",
        "Text needs 4.5:1 against its background, and large text 3:1. WCAG 1.4.3.",
        "Darken one colour or lighten the other.",
    ),
    Rule(
        "test_value.weakening", "test_value.weakening", "warning", "test_value:weakening:{file}:{key}",
        "The change weakens a test",
        "A test was removed, skipped or marked as expected to fail, or an assertion was deleted or loosened. That "
        "turns a failure into a pass without fixing anything. A moved or renamed test is not reported.",
        "Restore the test and fix the code. If the test is wrong or obsolete, say why to whoever reviews the change.",
    ),
    Rule(
        "test_value.gate_loosened", "test_value.weakening", "warning", "test_value:gate:{file}:{key}",
        "The change loosens the gate",
        "A threshold, an exclusion, the list of gates, the baseline or a new comment makes the gate ask less than "
        "it did before this change.",
        "Undo it and fix the finding that it hides, or say why to whoever reviews the change.",
    ),
    Rule(
        "mutation.survivor", "mutation", "error", "mutation:{file}:{key}",
        "A bug put into the code fails no test",
        "The code was changed in a small way, in a copy, and every test that runs this line still passed.",
        "Add an assertion that tells the two apart. If they behave alike, exclude the code with "
        "`# pragma: no mutate` (Python) or `#[mutants::skip]` (Rust).",
    ),
    Rule(
        "mutation.not_run", "mutation", "error", "mutation:not-run:{file}",
        "Mutation testing was asked for, and did not run",
        "The pack has none, the tests fail without a mutant, or the change has more than mutation.max_mutants. "
        "The gate does not pass without having looked.",
        "Follow the finding's advice, or leave --mutation out.",
    ),
    Rule(
        "spec.missing_file", "spec", "error", "spec:file:{key}",
        "A file that the spec names does not exist",
        "The spec names a path with a folder and an extension, and the judged content has no such file.",
        "Add the file, or correct the spec.",
    ),
    Rule(
        "spec.missing_item", "spec", "error", "spec:item:{key}",
        "An item that the spec names does not exist",
        "The spec names a function, type or constant, and no source file declares a public one of that kind.",
        "Add the item or make it public, or correct the spec.",
    ),
    Rule(
        "spec.not_given", "spec", "error", "spec:not-given",
        "The spec gate has no spec",
        "The gate is selected, but there is no file to check the code against.",
        "Pass --spec FILE, or take spec out of the selected gates.",
    ),
    Rule(
        "spec.llm_gap", "llm", "warning", "spec:llm:{key}",
        "A language model sees a requirement that the code does not meet",
        "This is a model's opinion, and may be wrong. It never changes the verdict or the exit status.",
        "Check the claim against the code.",
    ),
    Rule(
        "baseline.invalid", "baseline", "error", "baseline:baseline.invalid",
        "The baseline is missing or damaged",
        "--baseline needs the file .sc/baseline.json that --write-baseline makes. Nothing was judged.",
        "Run `sc analyze --write-baseline`, and commit the file.",
    ),
    Rule(
        "engine.unavailable", "", "warning", "{engine}:unavailable",
        "A check could not run",
        "A tool is missing, crashed or ran out of time, or the scope could not be read. The run ends with exit 2, "
        "because a check that did not run has not passed.",
        "Follow the finding's advice, then run again.",
    ),
    Rule(
        "config.invalid", "config", "error", "config:config.invalid",
        "The configuration is invalid",
        "A config file or a flag has a value that Scorecard cannot use. Nothing was judged.",
        "Correct the value.",
    ),
    Rule(
        "config.unknown_key", "config", "warning", "config:{key}",
        "The configuration has an unknown key",
        "The key has no effect. It is often a misspelling.",
        "Correct or remove the key.",
    ),
)  # fmt: skip

_BY_ID = {rule.id: rule for rule in RULES}


def lookup(rule_id: str) -> Rule:
    """The rule's own row, or its family's."""
    return _BY_ID.get(rule_id) or _BY_ID[rule_id.partition(".")[0] + ".*"]._replace(id=rule_id)
