"""HYG-07: a lockfile that locks the dependencies of a manifest at the root."""

import re
from collections.abc import Iterator

from scorecard.base.shapes import obj, strings
from scorecard.formats.documents import toml_of
from scorecard.harness.checks import CheckResult, listed
from scorecard.harness.pipelines import find_pipelines
from scorecard.harness.project import GradedRepo

_LOCKFILES = {
    "package.json": "package-lock.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb npm-shrinkwrap.json deno.lock",
    **dict.fromkeys(
        ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"),
        "uv.lock poetry.lock Pipfile.lock pdm.lock pylock.toml pixi.lock requirements.lock requirements.txt",
    ),
    "go.mod": "go.sum",
    "Cargo.toml": "Cargo.lock",
    "composer.json": "composer.lock",
    "Gemfile": "Gemfile.lock",
}
_RUNTIME = ("dependencies", "optionalDependencies", "require")
_DEVELOPMENT = ("devDependencies", "require-dev")
# Each is a path of keys to a table of dependencies, or to a list of them.
_IN_TOML = (
    "project dependencies", "project optional-dependencies *", "dependency-groups *", "tool poetry dependencies",
    "dependencies", "dev-dependencies", "workspace dependencies", "packages", "dev-packages",
)  # fmt: skip
_IN_TEXT = {"Gemfile": r"""^[ \t]*gem +["']([\w-]+)""", "go.mod": r"^(?:require)?[ \t]+([\w./-]+) v\d"}
_PLATFORM = re.compile(r"php|python|ext-[\w-]+")
_LOCKED_PACKAGE = re.compile(r"\b(?:integrity|resolved|resolution|reference|sha512)\b")
_PINNED = re.compile(r"===?\s*[^\s*;,]+(?:[\s;]|$)|@.*(?:[0-9a-f]{40}|\.whl|\.tar\.gz|\.zip)")


def check(project: GradedRepo) -> CheckResult:
    files = project.files
    manifests = [name for name in _LOCKFILES if name in files]
    if "go.mod" in manifests and not re.search(r"^[ \t]*require\b", files.read("go.mod") or "", re.M):
        manifests.remove("go.mod")
    if not manifests:
        return CheckResult(True, "No manifest at the root has dependencies to lock")
    idle = {manifest: lock for manifest in manifests if (lock := _lock_of_nothing(project, manifest))}
    manifests = [manifest for manifest in manifests if manifest not in idle]
    if not manifests:
        return CheckResult(False, f"{listed(list(idle.values()))} has no dependencies to lock", applicable=False)
    result = CheckResult(False, f"No lockfile for {listed(manifests)}", manifests[0])
    for manifest in manifests:
        for name in (name for name in _LOCKFILES[manifest].split() if name in files and name not in idle.values()):
            if not (fault := _fault(project, manifest, name)):
                return CheckResult(True, name)
            result = CheckResult(False, f"{name} {fault}", name)
    return result


def _lock_of_nothing(project: GradedRepo, manifest: str) -> str | None:
    """The lockfile of a manifest with no dependencies. It must not stand in for another manifest's."""
    lock = next((name for name in _LOCKFILES[manifest].split() if name in project.files), None)
    text = project.files.read(lock) if lock else None
    if text is None or _dependencies(project, manifest):
        return None
    if manifest.endswith(".json"):
        return None if project.json(manifest).get("workspaces") or _LOCKED_PACKAGE.search(text) else lock
    only_itself = lock in ("uv.lock", "Cargo.lock") and text.count("[[package]]") == 1
    return lock if only_itself or re.search(r"^package = \[\]", text, re.M) else None


def _dependencies(project: GradedRepo, manifest: str) -> list[str]:
    text = project.files.read(manifest) or ""
    if manifest.endswith(".json"):
        names = [name for group in (*_RUNTIME, *_DEVELOPMENT) for name in obj(project.json(manifest), group)]
    elif manifest in _IN_TEXT:
        names = re.findall(_IN_TEXT[manifest], text, re.M)
    else:
        names = list(_in_toml(text)) if manifest.endswith((".toml", "Pipfile")) else []
    return [name for name in names if not _PLATFORM.fullmatch(name)]


def _in_toml(text: str) -> Iterator[str]:
    document = toml_of(text)
    for keys in map(str.split, _IN_TOML):
        yield from obj(document, *keys)
        yield from re.findall(r"(?m)^[\w.-]+", "\n".join(strings(document, *keys, "*")))


def _fault(project: GradedRepo, manifest: str, lock: str) -> str | None:
    if not (project.files.read_bytes(lock, 4096) or b"").strip():
        return "is empty"
    if project.ignore.matches(lock) and project.ignore.states([lock])[lock] == "ignored":
        return "is ignored by git, so it is not committed"
    if _locks_none(project, manifest, lock):
        return f"locks none of the dependencies of {manifest}"
    if lock != "requirements.txt":
        return None
    lines = [line.split(" #")[0].strip() for line in _requirements(project, lock)]
    wanted = [line for line in lines if re.match(r"\w", line)]
    loose = [re.split(r"[^\w.-]", line)[0] for line in wanted if not _PINNED.search(line.split(";")[0])]
    return f"does not pin {listed(loose)}" if loose else None if wanted else "pins nothing"


def _locks_none(project: GradedRepo, manifest: str, lock: str) -> bool:
    """Only the names are compared. A lockfile that is binary, or too long to be read, is taken on trust."""
    names = _dependencies(project, manifest)
    text = "\n".join(_requirements(project, lock)) if lock == "requirements.txt" else project.files.read(lock)
    if not names or text is None or lock == "bun.lockb" or _may_leave_out_tools(project, manifest, lock):
        return False
    spellings = ("[-_.]".join(map(re.escape, re.split(r"[-_.]", name))) for name in names)
    return not re.search(rf"(?<![\w-])(?:{'|'.join(spellings)})(?![\w-])", text, re.I)


def _may_leave_out_tools(project: GradedRepo, manifest: str, lock: str) -> bool:
    """Whether the project depends only on development tools, and its lockfile says nothing of them either way.

    Composer's then has no list of them. npm's has no entry for the project, and counts only if a pipeline runs
    `npm ci`, which refuses a lockfile that does not fit.
    """
    if any(not _PLATFORM.fullmatch(name) for group in _RUNTIME for name in obj(project.json(manifest), group)):
        return False
    if lock == "composer.lock":
        return project.json(lock).get("packages-dev") is None
    if lock != "package-lock.json" or project.json(lock).get("packages") != {}:
        return False
    return any("npm ci" in (project.files.read(pipeline.path) or "") for pipeline in find_pipelines(project))


def _requirements(project: GradedRepo, name: str) -> list[str]:
    text = project.files.read(name) or ""
    included = re.findall(r"^(?:-r|--requirement)[ =]*(?:\./)?(\S+)", text, re.M)
    return "\n".join([text, *(project.files.read(path) or "" for path in included)]).split("\n")
