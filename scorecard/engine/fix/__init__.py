"""`sc fix`: the linters' safe fixes and then the formatters, worked out in a copy and written by one careful writer."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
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
from scorecard.job import Job
from scorecard.job.cache import FOLDER
from scorecard.job.runner import Runner

_CONFLICT = re.compile(rb"^<{7} ", re.MULTILINE)  # A formatter of prose would take the marks for text.
_SAVED = "it was saved meanwhile, or cannot be written"
_SET_ASIDE = "the hook manager could not put your unstaged edits back after a fix; run `sc fix --staged`"
_INDEX_ONLY = "fixed in the index only: the fix does not go with your unstaged edits"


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


def fix(request: Request, *, dry_run: bool = False, watch: Callable[[Runner], None] | None = None) -> Fixed:
    """Fix the files of the request's scope: the work tree's, or with `staged` the index's and then the work tree's."""
    if request.diff_head or request.commit:
        raise ScError("a commit cannot be fixed", "Check it out, and fix the work tree.")
    with ExitStack() as stack:
        job = open_job(request, stack)
        if watch:
            watch(job.runner)
        stack.enter_context(job.runner.turn)
        return _Fixing(job, is_staged=request.staged).run(dry_run=dry_run)


def remaining(request: Request, fixed: Fixed) -> Report | None:
    """The report of the gates that the fixers did not settle. None when they left nothing."""
    gates = ",".join(fixed.unsettled)
    return analyze(replace(request, only=gates)) if gates else None


class _Fixing:
    def __init__(self, job: Job, *, is_staged: bool) -> None:
        self._job, self._is_staged = job, is_staged
        self._rewriter = Rewriter(job)
        self._fixers, errors = fixers.find(self._rewriter.copy())
        self._fixed = Fixed(job.change.root, errors=errors, redact=self._redact)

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
        """The work tree comes first: a run that is killed in between is then completed by the next one."""
        repository = self._job.change.repository
        assert repository is not None
        files = self._without_set_aside(files)
        files = [
            each for each in files if on_disk[each.path] is not None or each.path not in repository.work_tree.absent
        ]
        theirs = {each.path: text for each in files if (text := on_disk[each.path]) is not None}
        carried = self._carried([each for each in files if each.path in theirs], theirs)
        staged = {}
        for each in files:
            mode, old_id = self._job.tree.entry(each.path)
            staged[each.path] = writer.Staged(mode, old_id, writer.store(repository, each.after))
            old, new = theirs.get(each.path), carried.get(each.path)
            if old is not None and new is None:
                self._fixed.left[each.path] = _INDEX_ONLY
            elif new is None or (new != old and not self._write(each.path, old, new)):
                self._fixed.left[each.path] = f"fixed in the index only: {_SAVED}"
        done = writer.replace_staged(repository, staged)
        self._fixed.left |= dict.fromkeys(staged.keys() - done, "it was staged again meanwhile")
        self._fixed.files = [each for each in files if each.path in done]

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

    def _without_set_aside(self, files: list[FileFix]) -> list[FileFix]:
        """Leave out the files whose fix would not go with unstaged edits that the hook manager holds."""
        repository = self._job.change.repository
        held: set[str] = set()
        for patch in set_aside.find(repository) if files and repository else ():
            own = [each for each in files if self._job.tree.entry(each.path)[1].startswith(patch.staged_id)]
            kept = [each for each in own if each.path not in held and patch.survives(each.before, each.after)]
            carried = self._carried(kept, {each.path: patch.restored(each.before) for each in kept})
            held |= {each.path for each in own if each.path not in carried}
        self._fixed.left |= dict.fromkeys(sorted(held), _SET_ASIDE)
        return [each for each in files if each.path not in held]
