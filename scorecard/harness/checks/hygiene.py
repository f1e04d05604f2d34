"""Ignore rules, credentials and the license."""

import re
from collections.abc import Iterator

from scorecard.base.text import count
from scorecard.formats.documents import strings
from scorecard.harness import credentials
from scorecard.harness.artifacts import Artifact
from scorecard.harness.checks import CheckResult, failure, listed, lockfiles
from scorecard.harness.checks.context import readmes
from scorecard.harness.credentials import Leak
from scorecard.harness.formats import says_nothing
from scorecard.harness.project import GradedRepo, is_fixture

_ENV_EXAMPLE = re.compile(r"\.(?:example|sample|template|dist)(?:\.|$)|\.(?:tpl|tmpl|schema|[cm]?[jt]s|md)$")
_LICENSE = re.compile(
    r"(?:(?:mit-|un)?licen[cs]e|copying)(?!.*\.(?:py|[cm]?[jt]s|go|rs|rb|php|sh|json|ya?ml|toml)$)(?:[-_.].*)?", re.I
)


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
    yield "HYG-07", lockfiles.check(project)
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
