"""The fingerprints of installed packages. Each includes every package that it may load."""

import json
import re
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from scorecard.base.paths import above
from scorecard.base.shapes import table
from scorecard.job import Job
from scorecard.packs.node.packages import Package, install_marks
from scorecard.selection.inputs import UNSETTLED, digest

NOT_FOR_TESTS = re.compile(
    r"@(?:types|typescript-eslint|eslint|biomejs|commitlint|changesets|stylistic|semantic-release|arethetypeswrong)/.*"
    r"|(?:@[^/]+/)?(?:eslint|prettier|stylelint|markdownlint|oxlint|oxfmt|typedoc|semantic-release|release-it)(?:-.*)?"
    r"|typescript-eslint|husky|lint-staged|simple-git-hooks|lefthook|knip|publint|xo|standard|cspell|bumpp|changelogen"
    r"|np|tsup|tsdown|unbuild|obuild|automd|vitepress|@docusaurus/.*|rimraf|size-limit|@size-limit/.*|npm-run-all2?"
)
"""Tools that a test runner does not load, unless its settings or a test import them."""

_TOUCHED_BY_BUN = ("node_modules", "bun.lock", "bun.lockb")
_NEEDS = ("dependencies", "peerDependencies", "peerDependenciesMeta", "optionalDependencies")


class InstalledPackages:
    def __init__(self, job: Job, packages: list[Package]) -> None:
        self._job, self._name = job, f"node-installed-{job.prefix}"
        self._starts = [job.change.root / package.folder for package in packages]
        self._folders = sorted({folder for package in packages for folder in above(f"{package.folder}package.json")})
        self._manifest = cache(_manifest)
        self._find = cache(self._found)
        self._learned = False

    @cached_property
    def _stamp(self) -> str:
        """Empty when nothing tells of an install."""
        marks = install_marks(self._job, self._folders)
        return digest(*marks, *self._patches()) if marks else ""

    @cached_property
    def _validity(self) -> str:
        """Bun leaves no mark, and does not remove that of another manager."""
        places = (self._job.change.root / folder / name for folder in self._folders for name in _TOUCHED_BY_BUN)
        return self._stamp and digest(self._stamp, *(str(each.stat().st_mtime_ns) for each in places if each.exists()))

    def _patches(self) -> list[str]:
        """patch-package and pnpm edit what is installed, and leave its version as it was."""
        return [entry[1] for path, entry in self._job.tree.entries().items() if path.endswith(".patch")]

    @cached_property
    def _known(self) -> dict[str, str | None]:
        stamp, known = self._job.cache.load(self._name) or ("", {})
        return dict(known) if stamp and stamp == self._validity else {}

    def fingerprint(self, name: str) -> str | None:
        """The empty name stands for all packages."""
        if name not in self._known:
            pending = list(dict.fromkeys(filter(None, (self._find(start, name) for start in self._starts))))
            seen = set(pending)
            for folder in pending:
                needs = (each for section in _NEEDS for each in table(self._manifest(folder), section))
                fresh = set(filter(None, (self._find(folder, each) for each in needs))) - seen
                seen |= fresh
                pending += fresh
            repository = self._job.change.repository
            if repository and any(repository.was_saved(str(folder / "package.json")) for folder in seen):
                return UNSETTLED
            versions = sorted(map(self._version, seen))
            # With Plug'n'Play there is no folder to read.
            is_any = not name or any((self._job.change.root / folder / ".pnp.cjs").exists() for folder in self._folders)
            self._known[name] = self._stamp if is_any else digest(*versions, *self._patches()) if versions else None
            self._learned = True
        return self._known[name]

    def _version(self, folder: Path) -> str:
        manifest = self._manifest(folder)
        version = f"{manifest.get('name')} {manifest.get('version')}"
        is_linked = "node_modules" not in folder.parts and not folder.is_relative_to(self._job.change.root.resolve())
        return f"{version} {self._stamp}" if is_linked or self._is_unversioned(str(manifest.get("name"))) else version

    def _is_unversioned(self, name: str) -> bool:
        """A package from git, a URL or an archive can change under one version."""
        specs = (
            str(table(self._manifest(start), section).get(name, ""))
            for start in self._starts
            for section in (*_NEEDS, "devDependencies")
        )
        return any(re.search(r"^(?:git|https?:|file:)|^[^@:]*/", spec) for spec in specs)

    def _found(self, start: Path, name: str) -> Path | None:
        """As Node looks for it."""
        if (start / "node_modules" / name / "package.json").exists():
            return (start / "node_modules" / name).resolve()
        return self._find(start.parent, name) if start.parent != start else None

    def save(self) -> None:
        if self._learned and self._stamp:
            self._job.cache.store(self._name, (self._validity, self._known))


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        return table(json.loads((folder / "package.json").read_bytes()))
    except (OSError, ValueError):
        return {}
