"""`sc fix`: the linters' safe fixes and then the formatters, worked out in a copy and written by one careful writer."""

import difflib
import re
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.model import Report
from scorecard.checks.format import fixers, hunks, rewrite
from scorecard.checks.format.rewrite import Rewriter, Texts
from scorecard.engine.analyze import analyze, open_job
from scorecard.engine.fix import set_aside, writer
from scorecard.engine.fix.merge import merged
from scorecard.engine.request import Request
from scorecard.git.repository import Repository
from scorecard.job import Job
from scorecard.job.cache import FOLDER
from scorecard.job.runner import Runner

_CONFLICT = re.compile(rb"^<{7} ", re.MULTILINE)  # A formatter of prose would take the marks for text.
_SAVED = "it was saved meanwhile, or cannot be written"
_SET_ASIDE = "the hook manager could not put your unstaged edits back after a fix; run `sc fix --staged`"
_CLASHES = "the fix does not go with your unstaged edits"
_INDEX_ONLY = "fixed in the index only: "


class FileFix(NamedTuple):
    path: str  # From the repository's root.
    before: bytes
    after: bytes
    by: Sequence[str]  # The fixers that changed it.


@dataclass
class Fixed:
    root: Path
    files: list[FileFix] = field(default_factory=list)  # What was written, or would be.
    left: dict[str, str] = field(default_factory=dict)  # Why a file was left alone, wholly or in the work tree.
    errors: list[ScError] = field(default_factory=list)  # Fixers that are missing.
    fixers: list[str] = field(default_factory=list)  # Those that ran.
    unsettled: list[str] = field(default_factory=list)  # The gates that may still have findings.
    # Each slow fixer that did not run, with each of its paths, and the gate that runs the same tool.
    put_off: dict[tuple[str, str], str] = field(default_factory=dict)
    redact: Callable[[str], str] = str

    @property
    def is_incomplete(self) -> bool:
        """Whether a file that needs a fix did not get it."""
        return bool(self.left.keys() - {each.path for each in self.files})

    def diff(self) -> Iterator[str]:
        """The fixes as a patch, with any secret masked."""
        for path, before, after, _ in self.files:
            old, new = (re.findall(r".*\n|.+", self.redact(data.decode(errors="replace"))) for data in (before, after))
            for line in difflib.unified_diff(old, new, f"a/{path}", f"b/{path}"):
                yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def fix(
    request: Request,
    *,
    dry_run: bool = False,
    later: Container[str] = (),
    watch: Callable[[Runner], None] | None = None,
) -> Fixed:
    """Fix the files of the request's scope: the work tree's, or with `staged` the index's and the work tree's.

    `later` names the gates whose fixers are left out if they are slow to start.
    """
    if request.diff_head or request.commit:
        raise ScError("a commit cannot be fixed", "Check it out, and fix the work tree.")
    with ExitStack() as stack:
        job = open_job(request, stack)
        if watch:
            watch(job.runner)
        stack.enter_context(job.runner.turn)
        return _Fixing(job, is_staged=request.staged, later=later).run(dry_run=dry_run)


def remaining(request: Request, fixed: Fixed) -> Report | None:
    """The report of the gates that the fixers did not settle. None when they left nothing."""
    gates = ",".join(fixed.unsettled)
    return analyze(replace(request, only=gates)) if gates else None


class _Fixing:
    def __init__(self, job: Job, *, is_staged: bool, later: Container[str]) -> None:
        self._job, self._is_staged = job, is_staged
        self._rewriter = Rewriter(job)
        self._fixers, errors = fixers.find(self._rewriter.copy())
        self._fixed = Fixed(job.change.root, errors=errors, redact=self._redact)
        slow = [fixer for fixer in self._fixers if fixer.linted_as and fixer.gate in later]
        self._fixed.put_off = {(fixer.linted_as, path): fixer.gate for fixer in slow for path in fixer.paths}
        self._fixers = [fixer for fixer in self._fixers if fixer not in slow]

    def _redact(self, text: str) -> str:
        from scorecard.secrets.redact import redact

        return redact(text, self._job.config["secrets.patterns"])

    def run(self, *, dry_run: bool) -> Fixed:
        job, fixed = self._job, self._fixed
        paths = sorted({path for fixer in self._fixers for path in fixer.paths if self._is_changed(path)})
        texts = rewrite.read(job, paths)
        before = {path: text for path, text in texts.items() if not _CONFLICT.search(text)}
        fixed.left |= dict.fromkeys(texts.keys() - before.keys(), "it has the marks of a merge conflict")
        on_disk = {path: writer.on_disk(job.change.root, path) for path in before}
        whole = self._rewriter.run(self._fixers, before)
        fixed.fixers = list(dict.fromkeys(fixer.name for fixer in self._fixers if fixer.paths))
        fixed.unsettled = list(dict.fromkeys(whole.unsettled))
        fixed.left |= whole.refused
        after = self._narrowed(before, whole.texts)
        files = [FileFix(path, before[path], after[path], whole.by[path]) for path in after]
        if dry_run:
            fixed.files = files
        elif self._is_staged:
            self._write_staged(files, on_disk)
        else:
            fixed.files = [each for each in files if self._write(each.path, each.before, each.after)]
        return fixed

    def _is_changed(self, path: str) -> bool:
        """What a merge takes as it is from one of its parents is not the user's change."""
        entry = self._job.tree.entry(path)
        return not any(path in side.tree and side.tree.entry(path) == entry for side in self._job.change.bases)

    def _narrowed(self, before: Texts, whole: Texts) -> Texts:
        """Each changed file with as few of its hunks as will do: first those that the change is to answer for.

        Some hunks belong together, as the two halves of a moved import do. So a choice counts only if the fixers
        make the same of it as of the original. Otherwise it is widened, and in the end is the whole.
        """
        every = {path: hunks.between(before[path], whole[path]) for path in before}
        new = self._rewriter.new_hunks(self._fixers, before, every)
        chosen = {path: whole[path] for path in before if new[path]}
        pending = [path for path in chosen if new[path] != every[path]]
        for distance in (-1, 0, 3, 20):
            tried = {
                path: hunks.applied(before[path], hunks.widened(new[path], every[path], distance)) for path in pending
            }
            again = self._rewriter.run(
                self._fixers, {path: text for path, text in tried.items() if text != whole[path]}
            )
            chosen |= {path: tried[path] for path, text in again.texts.items() if text == whole[path]}
            pending = [path for path, text in again.texts.items() if text != whole[path]]
        return chosen

    def _write(self, path: str, old: bytes | None, new: bytes) -> bool:
        root = self._job.change.root
        spare = root / self._job.change.prefix / FOLDER
        spare = spare if spare.is_dir() and not spare.is_symlink() else (root / path).parent
        if old is not None and writer.on_disk(root, path) == old and writer.replace_file(root / path, old, new, spare):
            return True
        self._fixed.left[path] = _SAVED
        return False

    def _write_staged(self, files: list[FileFix], on_disk: dict[str, bytes | None]) -> None:
        """Write the work tree, then any hook manager's patch, and then the index.

        A run that is killed in between is completed by the next one. And at every moment the patch fits the work tree
        or the index, which pre-commit and prek try in turn.
        """
        repository = self._job.change.repository
        assert repository is not None
        rebased, held = self._set_aside(repository, files)
        self._fixed.left |= dict.fromkeys(sorted(held), _SET_ASIDE)
        files = [each for each in files if each.path not in held]
        files = [
            each for each in files if on_disk[each.path] is not None or each.path not in repository.work_tree.absent
        ]
        unwritten = self._write_work_tree(files, on_disk)
        files = [each for each in files if not (each.path in unwritten and each.path in rebased)]
        set_aside.rewrite([part for each in files for part in rebased.get(each.path, ())])
        staged = {
            each.path: writer.Staged(*self._job.tree.entry(each.path), writer.store(repository, each.after))
            for each in files
        }
        done = writer.replace_staged(repository, staged)
        self._fixed.left |= {path: _INDEX_ONLY + unwritten[path] for path in done if path in unwritten}
        self._fixed.left |= dict.fromkeys(staged.keys() - done, "it was staged again meanwhile")
        self._fixed.files = [each for each in files if each.path in done]

    def _write_work_tree(self, files: list[FileFix], on_disk: dict[str, bytes | None]) -> dict[str, str]:
        """Returns why each file that did not get its fix was left alone."""
        theirs = {each.path: text for each in files if (text := on_disk[each.path]) is not None}
        carried = self._carried([each for each in files if each.path in theirs], theirs)
        unwritten = {}
        for path in (each.path for each in files):
            old, new = theirs.get(path), carried.get(path)
            if old is not None and new is None:
                unwritten[path] = _CLASHES
            elif new is None or (new != old and not self._write(path, old, new)):
                unwritten[path] = _SAVED
        self._fixed.left |= unwritten
        return unwritten

    def _carried(self, files: list[FileFix], theirs: Texts) -> Texts:
        """The user's version of each file with the fix made in it too, where that is sound.

        An unstaged edit can rely on what the fix removes, such as an import that the staged code does not use. So,
        as above, the result counts only if the fixers make the same of it as of the user's version.
        """
        results = {each.path: merged(each.before, each.after, theirs[each.path]) for each in files}
        unsure = {path: result.text for path, result in results.items() if not result.is_only_spacing}
        ours = self._rewriter.run(self._fixers, unsure).texts
        own = self._rewriter.run(self._fixers, {path: theirs[path] for path in unsure}).texts
        return {path: result.text for path, result in results.items() if ours.get(path) == own.get(path)}

    def _set_aside(
        self, repository: Repository, files: list[FileFix]
    ) -> tuple[dict[str, list[set_aside.Rebased]], set[str]]:
        """What the fixes mean for the unstaged edits that a hook manager holds in a patch.

        Returns the new parts that the patch needs, by path, and the files that must not be fixed.
        """
        parts = set_aside.find(repository) if files else []
        rebased: dict[str, list[set_aside.Rebased]] = {}
        held = set()
        for each, part in product(files, parts):
            if not part.is_for(each.path, self._job.tree.entry(each.path)[1]):
                continue
            if not part.is_understood(repository, each.before):
                held.add(each.path)
                continue
            carried = self._carried([each], {each.path: part.restored(each.before)}).get(each.path)
            if carried is not None and part.survives(each.before, each.after):
                continue
            if new := part.rebased(repository, each.before, each.after, carried):
                rebased.setdefault(each.path, []).append(new)
                self._fixed.left |= {each.path: _INDEX_ONLY + _CLASHES} if carried is None else {}
            else:
                held.add(each.path)
        return rebased, held
