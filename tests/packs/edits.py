"""Comparing partial runs with full runs, over seeded sets of edits to one recorded project."""

import random
import shutil
from typing import NamedTuple

from tests.support import seeds

SEEDS = seeds(1)


class Edit(NamedTuple):
    """Replaces text in a file. With `old` empty it writes the file, and with `new` None it deletes it."""

    path: str
    old: str
    new: str | None


def rounds(edits, seed, count):
    """The edits in a random order, dealt into `count` rounds."""
    shuffled = random.Random(seed).sample(edits, len(edits))
    return [shuffled[start::count] for start in range(count)]


def analyze_edited(repo, edits, *args, **options):
    """The report on these edits, from the record that the first call found."""
    saved = repo.root / ".git" / "recorded"
    if not saved.exists():
        shutil.copytree(repo.root / ".sc", saved)
    repo.git("reset", "-q", "--hard")
    shutil.rmtree(repo.root / ".sc")
    shutil.copytree(saved, repo.root / ".sc")
    for path, old, new in edits:
        text = (repo.root / path).read_bytes().decode() if old else ""
        assert old in text
        repo.stage({path: text.replace(old, new, 1) if old else new})
    # A commit would also run what fails at the base, which is not in question here.
    return repo.analyze("--diff", "HEAD", "--only", "tests", *args, **options)


def failures(report):
    assert report.exit in (0, 1), report.new
    return {finding["evidence"].get("test") for finding in report["findings"] if finding["rule"] == "test.failed"}


def selected(report):
    return {test for cause in report["tests"]["ran"] for test in cause["tests"]}
