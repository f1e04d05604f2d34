"""What the checks look at: a repository's own files and its harness."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from scorecard.base.paths import is_under
from scorecard.base.shapes import obj
from scorecard.formats.commands.tasks import Tasks
from scorecard.formats.documents import json_of
from scorecard.harness.artifacts import GUIDES, Artifact
from scorecard.harness.formats import is_blank
from scorecard.harness.ignore import Ignore
from scorecard.harness.walk import Files

_FIXTURES = re.compile(
    r"(?:^|/)(?:_*(?:\w+[-_])?fixtures?_*|test[-_]?data|__snapshots__|__mocks__|test/resources|[^/]*\{\{[^/]*)/", re.I
)
_SAMPLES = r"(?:^|/)(?:tests?|__tests__|specs?|e2e|examples|samples|templates)/"
_SAMPLE_PROJECT = re.compile(_SAMPLES + "[^/]+/")
_TEST_PROJECT = re.compile(r"(?:Tests?|Specs)[^/]*\.[cf]sproj$|(?:^|/)tests?/[^/]+/conftest\.py$")
_DEEP_SAMPLE = re.compile(_SAMPLES + "[^/]+/[^/]+/")


def is_fixture(path: str) -> bool:
    return bool(_FIXTURES.search(path))


class GradedRepo:
    """Test fixtures, sample projects and excluded paths are not the repository's own, and earn nothing."""

    def __init__(self, files: Files, artifacts: list[Artifact], excluded: Sequence[str] = ()) -> None:
        self.files = files
        self.excluded = excluded
        self.ignore = Ignore(files)
        self.tasks = Tasks(files.read)
        self._parsed: dict[str, dict[str, Any]] = {}
        self.artifacts = [artifact for artifact in artifacts if not self._is_sample(artifact)]

    def _is_sample(self, artifact: Artifact) -> bool:
        folder = f"{artifact.base}/"
        # tests/unit/AGENTS.md is a guide to those tests; tests/unit/.claude/ is something that they test.
        nested_guide = artifact.kind == "rule" and artifact.shape.rpartition("/")[0] == artifact.base
        if nested_guide and re.search(r"(?:^|/)skills/[^/]+/", folder):  # A skill's own material.
            return True
        sample = _DEEP_SAMPLE if nested_guide else _SAMPLE_PROJECT
        return is_fixture(folder) or bool(sample.search(folder))

    def is_excluded(self, path: str) -> bool:
        return any(is_under(path, folder) for folder in self.excluded)

    def owns(self, path: str) -> bool:
        is_sample = _SAMPLE_PROJECT.search(path) and not _TEST_PROJECT.search(path)
        return not (is_fixture(path) or is_sample or self.is_excluded(path))

    def of_kind(self, kind: str) -> list[Artifact]:
        """The artifacts that can earn points. A file that several links lead to counts once."""
        return self._by_kind.get(kind, [])

    @cached_property
    def _by_kind(self) -> dict[str, list[Artifact]]:
        order = list(GUIDES)
        kinds: dict[str, list[Artifact]] = {}
        seen = set()
        for item in sorted(self.artifacts, key=lambda a: order.index(a.shape) if a.kind == "guide" else len(order)):
            real = item.files.root, item.files.real(item.path)
            if (real, item.kind) in seen or (item.kind == "rule" and (real, "guide") in seen):
                continue
            if item.scope or not self.is_excluded(item.path):
                seen.add((real, item.kind))
                kinds.setdefault(item.kind, []).append(item)
        return kinds

    @property
    def tools(self) -> list[str]:
        return sorted({tool for artifact in self.artifacts for tool in artifact.tools})

    def has_content(self, path: str) -> bool:
        text = self.files.read(path)
        return path in self.files and (text is None or not is_blank(text))

    def find(self, names: Iterable[str]) -> Iterator[str]:
        """The repository's own files of these names that are not blank, shallowest first."""
        return (path for path in self.files.named(names) if self.owns(path) and self.has_content(path))

    def json(self, path: str) -> dict[str, Any]:
        if path not in self._parsed:
            self._parsed[path] = obj(json_of(self.files.read(path)))
        return self._parsed[path]
