"""What every ecosystem shares: which files are judged, and how a problem becomes a finding."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import ClassVar, NamedTuple

from scorecard.base.model import Finding, Outcome
from scorecard.git.layout import Layout, unreadable
from scorecard.job import Job


class ImportProblem(NamedTuple):
    """What is wrong with one import. The message holds nothing that an unrelated edit would alter."""

    rule: str
    name: str
    message: str
    action: str | None
    evidence: Mapping[str, str]


def undeclared(name: str, package: str, manifest: str, resolution: str) -> ImportProblem:
    """A package that exists. `resolution` says how we know: installed, locked, workspace or known."""
    evidence = {"resolution": resolution, "distribution": package}
    action = f"Add `{package}` to {manifest}, or remove the import."
    return ImportProblem("sca.undeclared_dependency", name, f"`{name}` is imported but not declared", action, evidence)


def unresolved(name: str, manifest: str, near: Iterable[str] = ()) -> ImportProblem:
    """A name that nothing here explains. It may still be a real package."""
    from difflib import get_close_matches

    hint = "".join(f"Did you mean `{match}`? " for match in get_close_matches(name, sorted(near), 1, 0.82))
    action = f"{hint}Check that the package exists and is the one you mean, then add it to {manifest}."
    message = f"`{name}` is not built in, local or declared"
    return ImportProblem("sca.import_unresolved", name, message, action, {"resolution": "index_unchecked"})


def missing(name: str, why: str, action: str | None = None) -> ImportProblem:
    """A name that no package could supply."""
    return ImportProblem("sca.hallucinated_import", name, f"`{name}` {why}", action, {"resolution": "nowhere"})


class Ecosystem:
    """A language's way to import. A subclass names its files and judges one of them."""

    suffixes: ClassVar[tuple[str, ...]]
    separator: ClassVar[str] = "/"  # Between a package and its parts.
    noun: ClassVar[str] = "module"  # What the evidence calls the name.

    def __init__(self, job: Job) -> None:
        self.job = job
        self.layout = Layout(job.tree)

    def affects_others(self, path: str) -> bool:
        """Whether an edit of this file, such as a manifest, can change what another file's imports mean."""
        raise NotImplementedError

    def problems(self, path: str) -> Iterable[tuple[int, ImportProblem]]:
        """A file's faulty imports, each with its line."""
        raise NotImplementedError

    def before(self, path: str) -> str | None:
        """A changed file's text on the base, or None when it is new. With no base, its text now."""
        bases = self.job.change.bases
        tree = bases[0].tree if bases else self.job.tree
        return Layout(tree).text(path) if path in tree else None

    def sources(self) -> list[str]:
        job = self.job
        if job.focus is not None:
            return [path for path in job.sources(self.suffixes) if path in job.focus]
        wide = any(
            path not in job.tree or path.endswith(".gitignore") or self.affects_others(path)
            for path in job.changed or ()
        )
        return job.sources(self.suffixes, everything=wide)

    def check(self) -> Outcome:
        findings = [finding for path in self.sources() for finding in self._findings(path)]
        kept = tuple(finding for finding in findings if not self._allowed(finding.key))
        return Outcome(findings=kept, silenced=len(findings) - len(kept))

    def _findings(self, path: str) -> Iterable[Finding]:
        try:
            problems = sorted(self.problems(path), key=lambda found: found[0])
        except RecursionError:
            raise unreadable(path, "it, or a manifest that it relies on, is nested too deeply") from None
        first: dict[str, Finding] = {}
        for line, (rule, name, message, action, facts) in problems:
            evidence = {self.noun: name, **facts}
            first.setdefault(name, Finding(rule, path, message, line, evidence=evidence, action=action, key=name))
        return first.values()

    def _allowed(self, name: str) -> bool:
        return any(
            fnmatchcase(name, glob) or fnmatchcase(name, f"{glob}{self.separator}*")
            for glob in self.job.config["sca.ignore"]
        )


@cache
def words(pack: str, name: str) -> tuple[str, ...]:
    """The entries of a table in a pack's `data/`: words between white space, on lines that are not comments."""
    with open(Path(__file__).parents[1] / "packs" / pack / "data" / f"{name}.txt", encoding="utf-8") as file:
        return tuple(word for line in file if not line.startswith("#") for word in line.split())
