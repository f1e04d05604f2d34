"""Ignore rules, credentials, the license and the lockfile."""

import re
from collections.abc import Iterator

from scorecard.base.shapes import obj
from scorecard.base.text import count
from scorecard.formats.documents import strings
from scorecard.harness import credentials
from scorecard.harness.artifacts import Artifact
from scorecard.harness.checks import CheckResult, failure, listed
from scorecard.harness.checks.context import readmes
from scorecard.harness.credentials import Leak
from scorecard.harness.formats import says_nothing
from scorecard.harness.project import GradedRepo, is_fixture

_ENV_EXAMPLE = re.compile(r"\.(?:example|sample|template|dist)(?:\.|$)|\.(?:tpl|tmpl|schema|[cm]?[jt]s|md)$")
_LICENSE = re.compile(
    r"(?:(?:mit-|un)?licen[cs]e|copying)(?!.*\.(?:py|[cm]?[jt]s|go|rs|rb|php|sh|json|ya?ml|toml)$)(?:[-_.].*)?", re.I
)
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
_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "optionalDependencies", "require", "require-dev")
_PLATFORM = re.compile(r"php|ext-[\w-]+")
_LOCKED_PACKAGE = re.compile(r"\b(?:integrity|resolved|resolution|reference|sha512)\b")
_EMPTY_LOCKS = {"pnpm-lock.yaml": r"\nimporters:\s+\.: \{\}\s*\Z", "yarn.lock": r"# yarn lockfile v1\s*\Z"}
_PINNED = re.compile(r"===?\s*[^\s*;,]+(?:[\s;]|$)|@.*(?:[0-9a-f]{40}|\.whl|\.tar\.gz|\.zip)")


def run(project: GradedRepo) -> Iterator[tuple[str, CheckResult]]:
    configs = [artifact for artifact in project.artifacts if artifact.kind == "mcp"]
    leaks = [(config, leak) for config in configs for leak in _mcp_leaks(config)]
    yield "HYG-01", _gitignore(project)
    yield "HYG-02", _env_rule(project)
    yield "HYG-03", _env_files(project)
    signed = [(config, leak) for config, leak in leaks if not leak.by_name]  # The others are HYG-08's concern.
    yield "HYG-04", _leaked(signed, f"None in {listed([c.label for c in configs])}" if configs else "No MCP config")
    yield "HYG-05", _license(project)
    yield "HYG-06", _harness_files(project)
    yield "HYG-07", _lockfile(project)
    yield "HYG-08", _interpolation(configs, leaks)


def _gitignore(project: GradedRepo) -> CheckResult:
    if project.has_content(".gitignore"):
        return CheckResult(True, ".gitignore")
    exists = ".gitignore" in project.files
    return CheckResult(False, ".gitignore has no rule", ".gitignore") if exists else CheckResult(False, "No .gitignore")


def _env_rule(project: GradedRepo) -> CheckResult:
    if covered := [name for name in (".env", ".env.local") if project.ignore.matches(name)]:
        return CheckResult(True, f".gitignore covers {' and '.join(covered)}")
    return CheckResult(False, "No rule covers .env", ".gitignore" if ".gitignore" in project.files else None)


def env_files(project: GradedRepo) -> list[str]:
    """The .env files that may hold real values. A test fixture is one only when it holds a credential."""
    names = [name for name in project.files.starting(".env") if re.fullmatch(r"\.env(\..*)?", name)]
    paths = project.files.named(name for name in names if not _ENV_EXAMPLE.search(name))
    return [path for path in paths if not is_fixture(path) or credentials.leaks(project.files, path)]


def _env_files(project: GradedRepo) -> CheckResult:
    paths = env_files(project)
    faults = {"open": "is not ignored", "tracked": "is tracked by git, in spite of the ignore rule"}
    exposed = {path: faults[state] for path, state in project.ignore.states(paths).items() if state in faults}
    if exposed:
        return CheckResult(False, listed([f"{path} {why}" for path, why in exposed.items()]), next(iter(exposed)))
    return CheckResult(True, f"Ignored: {listed(paths)}" if paths else "No .env file")


def _mcp_leaks(config: Artifact) -> list[Leak]:
    found = credentials.leaks(config.files, config.path)
    if all(leak.by_name for leak in found):
        found += credentials.written_out(credentials.mcp_servers(config))
    return found


def _leaked(leaks: list[tuple[Artifact, Leak]], clean: str) -> CheckResult:
    if not leaks:
        return CheckResult(True, clean)
    places = [f"{leak.kind} in {artifact.label}{f':{leak.line}' if leak.line else ''}" for artifact, leak in leaks]
    return failure(leaks[0][0], listed(list(dict.fromkeys(places))), leaks[0][1].line)


def _harness_files(project: GradedRepo) -> CheckResult:
    found = [artifact for artifact in project.artifacts if artifact.kind != "mcp"]
    found += [Artifact(project.files, name, name, "other", (), "") for name in readmes(project)]
    unique = {(artifact.files.root, artifact.files.real(artifact.path)): artifact for artifact in found}.values()
    leaks = [(artifact, leak) for artifact in unique for leak in credentials.leaks(artifact.files, artifact.path)]
    return _leaked(leaks, f"None in {count(len(unique), 'file')}" if unique else "No harness file")


def _license(project: GradedRepo) -> CheckResult:
    files = project.files
    names = [*sorted(filter(_LICENSE.fullmatch, files.folders.get("", ()))), *files.below("LICENSES")]
    for name in names:
        text = files.read(name)
        if text is None or not says_nothing(text):
            return CheckResult(True, name)
    for manifest in ("composer.json", "package.json"):
        terms = strings(project.json(manifest).get("license"))
        if terms and all(term.lower() in ("proprietary", "unlicensed") for term in terms):
            return CheckResult(False, f"{manifest} says that the code is closed", applicable=False)
    return CheckResult(False, f"{names[0]} is empty", names[0]) if names else CheckResult(False, "No license file")


def _lockfile(project: GradedRepo) -> CheckResult:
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
    for name in dict.fromkeys(name for manifest in manifests for name in _LOCKFILES[manifest].split()):
        if name in files and name not in idle.values():
            if not (fault := _lock_fault(project, name)):
                return CheckResult(True, name)
            result = CheckResult(False, f"{name} {fault}", name)
    return result


def _lock_of_nothing(project: GradedRepo, manifest: str) -> str | None:
    """The lockfile of a manifest with no dependencies. It must not stand in for another manifest's."""
    lock = next((name for name in _LOCKFILES[manifest].split() if name in project.files), None)
    text = project.files.read(lock) if lock else None
    if text is None:
        return None
    if manifest.endswith(".json"):
        declared = project.json(manifest)
        names = _dependencies(project, manifest, *_DEPENDENCY_KEYS)
        return None if names or declared.get("workspaces") or _LOCKED_PACKAGE.search(text) else lock
    only_itself = lock in ("uv.lock", "Cargo.lock") and text.count("[[package]]") == 1
    return lock if only_itself or re.search(r"^package = \[\]", text, re.M) else None


def _dependencies(project: GradedRepo, manifest: str, *groups: str) -> list[str]:
    declared = project.json(manifest)
    return [name for group in groups for name in obj(declared, group) if not _PLATFORM.fullmatch(name)]


def _predates_dependencies(project: GradedRepo, lock: str) -> bool:
    """Whether the lockfile is what its tool writes for a project with no dependencies, though there now are some."""
    if lock == "composer.lock":
        sections = {"require": "packages", "require-dev": "packages-dev"}
        wanted = [section for group, section in sections.items() if _dependencies(project, "composer.json", group)]
        return bool(wanted) and all(project.json(lock).get(section) == [] for section in wanted)
    if not _dependencies(project, "package.json", *_DEPENDENCY_KEYS):
        return False
    if lock in ("package-lock.json", "npm-shrinkwrap.json"):
        return list(obj(project.json(lock), "packages")) == [""]  # The empty path is the project itself.
    text = project.files.read(lock) or ""
    return lock in _EMPTY_LOCKS and bool(re.search(_EMPTY_LOCKS[lock], text))


def _lock_fault(project: GradedRepo, name: str) -> str | None:
    if not (project.files.read_bytes(name, 4096) or b"").strip():
        return "is empty"
    if project.ignore.matches(name) and project.ignore.states([name])[name] == "ignored":
        return "is ignored by git, so it is not committed"
    if _predates_dependencies(project, name):
        return "was made when there were no dependencies, so it locks none"
    if name != "requirements.txt":
        return None
    lines = [line.split(" #")[0].strip() for line in _requirements(project, name)]
    wanted = [line for line in lines if re.match(r"\w", line)]
    loose = [re.split(r"[^\w.-]", line)[0] for line in wanted if not _PINNED.search(line.split(";")[0])]
    return f"does not pin {listed(loose)}" if loose else None if wanted else "pins nothing"


def _requirements(project: GradedRepo, name: str) -> list[str]:
    text = project.files.read(name) or ""
    included = re.findall(r"^(?:-r|--requirement)[ =]*(?:\./)?(\S+)", text, re.M)
    return "\n".join([text, *(project.files.read(path) or "" for path in included)]).split("\n")


def _interpolation(configs: list[Artifact], leaks: list[tuple[Artifact, Leak]]) -> CheckResult:
    if leaks:
        return _leaked(leaks, "")
    defining = []
    for config in configs:
        servers = credentials.mcp_servers(config)
        if servers is None:
            return failure(config, f"{config.label} does not parse")
        if names := credentials.literal_settings(servers):
            return failure(config, f"{config.label} writes out {listed([f'`{name}`' for name in names])}")
        defining += [config.label] if servers else []
    if not defining:
        return CheckResult(False, "No MCP server is configured", applicable=False)
    return CheckResult(True, listed(defining))
