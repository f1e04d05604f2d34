"""CI pipelines, and the commands that they run."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from scorecard.base.paths import join
from scorecard.base.shapes import obj
from scorecard.formats.commands import Read, shell
from scorecard.formats.documents import strings, yaml_of

_GITHUB = ("run",)
_BUILDKITE = ("command", "commands")
_GITLAB = ("script", "before_script", "after_script")
_AZURE = ("script", "bash", "pwsh", "powershell", "command", "customCommand")
_CLOUD_BUILD = ("script",)
_TRAVIS = ("script",)

# Each system's files, and the keys whose values are commands.
BY_NAME = {
    ".gitlab-ci.yml": _GITLAB,
    "azure-pipelines.yml": _AZURE,
    "azure-pipelines.yaml": _AZURE,
    "bitbucket-pipelines.yml": ("script", "after-script"),
    "buildkite.yml": _BUILDKITE,
    "buildkite.yaml": _BUILDKITE,
    "cloudbuild.yml": _CLOUD_BUILD,
    "cloudbuild.yaml": _CLOUD_BUILD,
    ".travis.yml": _TRAVIS,
    ".drone.yml": _BUILDKITE,
    ".woodpecker.yml": _BUILDKITE,
    "Jenkinsfile": (),
}
BY_FOLDER = {
    ".github": (r"workflows/[^/]+", _GITHUB),
    ".forgejo": (r"workflows/[^/]+", _GITHUB),
    ".gitea": (r"workflows/[^/]+", _GITHUB),
    ".circleci": ("config", ("command", "run")),
    ".buildkite": ("pipeline", _BUILDKITE),
    "buildkite": ("pipeline", _BUILDKITE),
    "cloudbuild": (".+", _CLOUD_BUILD),
    ".woodpecker": ("[^/]+", _BUILDKITE),
}
_ACTIONS = {
    r"(?:pre-commit/action|j178/prek-action)@": "pre-commit run",
    r"golangci/golangci-lint-action@": "golangci-lint",
    r"dominikh/staticcheck-action@": "staticcheck",
    r"[\w-]+/ruff-action@": "ruff",
    r"psf/black@": "black --check",
    r"[\w-]+/pyright-action@": "pyright",
    r"[\w-]+/(?:rs-)?clippy-(?:check|action)@": "cargo clippy",
    r"(?:reviewdog|ludeeus)/action-(eslint|flake8|golangci-lint|rubocop|shellcheck|staticcheck)@": r"\1",
    r"[\w-]+/(?:super-linter|megalinter)(?:/\S+)?@": "lint",
    r"cypress-io/github-action@": "cypress run",
    r"[\w-]+/scorecard(?:/host)?@": "sc analyze",
}
_JENKINS = re.compile(
    r"""\b(?:sh|bat|powershell|pwsh)\b[\s(]*(?:[^\n]{0,200}?script:\s*)?('''|\"\"\"|'|")(.*?)\1""", re.S
)
_MATRIX = re.compile(r"\$\{\{\s*matrix\.(?:[\w-]+\.)*([\w-]+)\s*\}\}")
_WORKSPACE = re.compile(r"\$\{\{\s*github\.workspace\s*\}\}")
_DATA_KEYS = frozenset({"env", "variables", "on", "environment", "strategy", "outputs", "defaults", "workflow"})
_DELEGATES = frozenset({"include", "template", "task", "orbs", "pipe", "plugins", "trigger"})


class Pipeline(NamedTuple):
    path: str
    keys: tuple[str, ...]
    base: str  # The folder that its commands start in.


class PipelineStep(NamedTuple):
    script: str  # Empty for a step whose work is defined elsewhere.
    folder: str
    may_fail: bool = False  # Its failure stops no change: it is excused, or it runs only on a schedule or for a tag.
    variables: tuple[tuple[str, str], ...] = ()
    version: str = ""  # Of the program that an action installs and runs.


def at(path: str) -> Pipeline | None:
    """The pipeline that a file is, going by its path."""
    folder, _, name = path.rpartition("/")
    for system, (pattern, keys) in BY_FOLDER.items():
        base, found, rest = f"/{path}".rpartition(f"/{system}/")
        if found and re.fullmatch(rf"{pattern}\.ya?ml", rest):
            return Pipeline(path, keys, base[1:])
    return Pipeline(path, BY_NAME[name], folder) if name in BY_NAME else None


def steps(read: Read, pipeline: Pipeline) -> list[PipelineStep]:
    text = read(pipeline.path) or ""
    if pipeline.keys:
        return list(_Reader(read, pipeline).file(pipeline.path))
    code = re.sub(r"^[ \t]*//.*", "", text, flags=re.M)
    return [PipelineStep(script, pipeline.base) for _, script in _JENKINS.findall(code)] or [
        PipelineStep("", pipeline.base)
    ]


def does_work(step: PipelineStep) -> bool:
    return not step.script or not shell.does_nothing(step.script)


def _nodes(value: Any, skip: frozenset[str] = frozenset()) -> Iterator[Any]:
    """Every node, in order. One that aliases repeat is visited once."""
    seen = set()
    pending = [value]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
        elif isinstance(node, dict | list) and id(node) not in seen and not (skip and _never_runs(node)):
            seen.add(id(node))
            yield node
            inner = node if isinstance(node, list) else [item for key, item in node.items() if key not in skip]
            pending += reversed(inner)


def _never_runs(node: Any) -> bool:
    return obj(node).get("if") in ("false", "${{ false }}")


def _judges_changes(events: Any) -> bool:
    """Whether a workflow runs for a pull request or for a push to a branch."""
    names = set(events) if isinstance(events, dict) else set(strings(events))
    push = obj(events, "push")
    if "tags" in push and not {"branches", "branches-ignore"} & push.keys():
        names.discard("push")
    return bool(names & {"push", "pull_request", "pull_request_target", "merge_group", "workflow_call"})


def _may_fail(*nodes: dict[str, Any]) -> bool:
    keys = ("continue-on-error", "allow_failure", "continueOnError", "soft_fail")
    return any(node.get("when") == "manual" or "true" in map(node.get, keys) for node in nodes)


def _variables(*nodes: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    tables = (obj(node, key) for node in nodes for key in ("env", "variables"))
    return tuple((name, value) for table in tables for name, value in table.items() if isinstance(value, str))


def _default_folder(node: dict[str, Any]) -> str:
    return "".join(strings(obj(obj(node.get("defaults")).get("run")).get("working-directory")))


class _Reader:
    def __init__(self, read: Read, pipeline: Pipeline) -> None:
        self._read = read
        self._pipeline = pipeline
        self._seen: set[str] = set()

    def file(self, path: str) -> Iterator[PipelineStep]:
        if path in self._seen or len(self._seen) > 50 or (text := self._read(path)) is None:
            return
        self._seen.add(path)
        document = yaml_of(text)
        jobs = obj(obj(document).get("jobs")).values() if self._pipeline.keys is _GITHUB else ()
        aside = bool(jobs) and not _judges_changes(obj(document).get("on"))
        for job in jobs or [document]:
            folder = _default_folder(obj(job)) or _default_folder(obj(document))
            for node in _nodes(job, _DATA_KEYS):
                if isinstance(node, dict):
                    may_fail, variables = aside or _may_fail(obj(job), node), _variables(obj(document), obj(job), node)
                    for step in self._node(node, obj(job), folder):
                        yield step._replace(may_fail=may_fail or step.may_fail, variables=variables + step.variables)

    def _node(self, node: dict[str, Any], job: dict[str, Any], default: str) -> Iterator[PipelineStep]:
        named = strings(node.get("working-directory") or obj(node.get("with")).get("working-directory"))
        for folder in _expanded("".join(named) or default or ".", job):
            yield from self._steps(node, job, join(self._pipeline.base, _WORKSPACE.sub(".", folder)))

    def _steps(self, node: dict[str, Any], job: dict[str, Any], folder: str) -> Iterator[PipelineStep]:
        base = self._pipeline.base
        for script in self._scripts(node):
            yield from (PipelineStep(variant, folder) for variant in _expanded(script, job) if variant.strip())
        for key in _DELEGATES & node.keys():
            yield PipelineStep("", folder)
            for path in _nodes(node[key]):
                if isinstance(path, str) and path.endswith((".yml", ".yaml")):
                    yield from self.file(join(base, path.lstrip("/")))
        for action in strings(node.get("uses")):
            yield from self._action(action, obj(node.get("with")), folder)

    def _scripts(self, node: dict[str, Any]) -> Iterator[str]:
        for key in self._pipeline.keys:
            if not isinstance(value := node.get(key), dict):
                yield "\n".join(line for line in _nodes(value) if isinstance(line, str))
        if self._pipeline.keys is _CLOUD_BUILD and "args" in node:
            entry = strings(node.get("entrypoint")) or [name.split(":")[0] for name in strings(node.get("name"))]
            yield " ".join([*entry, *(f'"{word}"' if " " in word else word for word in strings(node["args"]))])
        if self._pipeline.keys is _AZURE and (inputs := obj(node.get("inputs"))):
            tool = "".join(strings(node.get("task"))).split("@")[0].lower().replace("maven", "mvn")
            yield " ".join([tool, *(w for key in (*_AZURE[4:], "goals", "tasks") for w in strings(inputs.get(key)))])

    def _action(self, action: str, inputs: dict[str, Any], folder: str) -> Iterator[PipelineStep]:
        if not action.startswith("actions/checkout"):
            yield PipelineStep("", folder)
        if action.startswith("./"):
            for name in ("action.yml", "action.yaml"):
                yield from self.file(join(join(self._pipeline.base, action), name))
        for pattern, command in _ACTIONS.items():
            if (match := re.match(pattern, action)) and inputs.get("install-only") != "true":
                arguments = [
                    word for key in ("args", "extra_args", "extra-args", "src") for word in strings(inputs.get(key))
                ]
                line = " ".join([match.expand(command), *arguments]).replace("\n", " ")
                yield PipelineStep(line, folder, version="".join(strings(inputs.get("version"))))
        prefix = "cargo " if action.startswith("actions-rs/cargo") else ""
        yield from (PipelineStep(prefix + script, folder) for script in strings(inputs.get("command")))


def _expanded(script: str, job: dict[str, Any]) -> list[str]:
    """The script once for each value of the matrix keys that it uses."""
    keys = set(_MATRIX.findall(script))
    nodes = [node for node in _nodes(job.get("strategy") if keys else None) if isinstance(node, dict)]
    variants = [script]
    for key in sorted(keys):
        values = list(dict.fromkeys(value for node in nodes for value in strings(node.get(key))))
        variants = [_filled(variant, key, value) for variant in variants for value in values][:50] or variants
    return variants


def _filled(script: str, key: str, value: str) -> str:
    return _MATRIX.sub(lambda match: value if match[1] == key else match[0], script)
