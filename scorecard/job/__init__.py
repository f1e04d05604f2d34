"""The contract between the engine and the checks. A check is a function from a `Job` to an `Outcome`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scorecard.base.model import Completed, Outcome, Step
from scorecard.git.tree import Tree
from scorecard.job.scope import Scope, has_shebang

if TYPE_CHECKING:
    from scorecard.job.by_hand import ByHand
    from scorecard.job.cache import Cache
    from scorecard.job.change import Change
    from scorecard.job.checkout import Side
    from scorecard.job.config import Config
    from scorecard.job.pack import Pack
    from scorecard.job.runner import Process, Runner


@dataclass(frozen=True, eq=False, repr=False)
class Job:
    """One project on one side of a change. Paths are POSIX, from the repository's root.

    A check runs on the judged side. When it leaves findings without a status and the change has a base, the
    engine runs it again on the base, with `focus` set to the files of those findings, and matches the two lists.
    """

    prefix: str  # The project's folder: "" or "some/folder/".
    side: "Side"
    change: "Change"
    config: "Config"
    scope: Scope
    cache: "Cache"
    runner: "Runner"
    all_tests: bool = False
    fail_fast: bool = False  # One failing test settles the exit status, so a long suite may stop there.
    focus: frozenset[str] | None = None  # Only on a base.
    pack: str = ""
    nested: tuple[str, ...] = ()  # The folders below this one that are other projects of the same pack.
    samples: tuple[str, ...] = ()  # Those of `nested` that no run judges. A test runner may still collect their tests.
    reaching: Sequence[str] | None = None  # Set among several projects; see `touched`.
    shard: tuple[int, int] | None = None  # I of N, from 1, when shards divide this project's test files.
    shard_of: Callable[[str], int] | None = None
    only: tuple[str, ...] | None = None  # The gates that were asked for. None is all of them.
    packs: Sequence["Pack"] = ()  # Every language, for the checks that read files of any.
    by_hand: "ByHand | None" = None  # Only under `sc test`.

    @property
    def tree(self) -> Tree:
        """The content to judge. Read files from here, never from the work tree."""
        return self.side.tree

    @property
    def folder(self) -> Path:
        """The project's folder in a checkout of `tree`. It may be a scratch copy, made on first use."""
        return self.side.checkout() / self.prefix

    @property
    def home(self) -> Path:
        """The project's folder in the user's work tree, where its environment is installed."""
        return self.change.root / self.prefix

    @cached_property
    def changed(self) -> Sequence[str] | None:
        """The paths that were added, edited, deleted or listed, anywhere in the repository. None judges all."""
        if self.focus is not None:
            return sorted(self.focus.union(self.change.paths or ()))
        return self.change.paths

    @property
    def touched(self) -> Sequence[str] | None:
        """The changed paths that can matter to this project, inside its folder or not. None judges all."""
        if self.reaching is None or self.changed is None:
            return self.changed
        return sorted({*self.reaching, *(self.focus or ())})

    @cached_property
    def changes_only_prose(self) -> bool:
        """No tool has code or settings in such files."""
        return self.changed is not None and all(path.endswith((".md", ".rst", ".adoc")) for path in self.changed)

    @property
    def test_args(self) -> list[str]:
        """The user's arguments for the test runner."""
        return list(self.config.values.get(self.pack, {}).get("test_args", ()))

    @property
    def hand_args(self) -> tuple[str, ...]:
        """What `sc test` adds to the runner's command line."""
        return self.by_hand.arguments if self.by_hand else ()

    def runs(self, gate: str) -> bool:
        return self.only is None or gate in self.only

    def owns(self, path: str) -> bool:
        return path.startswith(self.prefix) and not path.startswith(self.nested)

    def pack_of(self, path: str) -> "Pack | None":
        """The language of a source file."""
        return next((pack for pack in self.packs if pack.markers and path.endswith(pack.suffixes)), None)

    def lasting_id(self, path: str) -> str:
        """The id under which to keep what was just read from a file: "" if the user has saved it during this run."""
        oid, repository = self.tree.entry(path)[1], self.change.repository
        return "" if repository and self.tree.on_disk(path) and repository.was_saved(path) else oid

    def in_shard(self, test_file: str) -> bool:
        """Every path is in exactly one shard, and every machine agrees on which."""
        return self.shard is None or self.shard_of is None or self.shard_of(test_file) == self.shard[0]

    def sources(self, suffixes: tuple[str, ...], *, everything: bool = False) -> list[str]:
        """The project's source files to judge: the changed ones, or all. None is excluded or generated."""
        paths = self.tree if everything or self.changed is None else self.changed
        return [
            path
            for path in paths
            if path.endswith(suffixes) and self.owns(path) and self.scope.is_source(self.tree, path)
        ]

    def scripts(self, interpreters: str, *, everything: bool = False) -> list[str]:
        """As `sources`, for the files with no suffix whose `#!` line names one of these programs."""
        paths = self.tree if everything or self.changed is None else self.changed
        found = (path for path in paths if self.owns(path) and has_shebang(self.tree, path, interpreters))
        return [path for path in found if self.scope.is_source(self.tree, path)]

    def parseable(self, suffixes: tuple[str, ...]) -> list[str]:
        """The files whose syntax is checked: the sources, and any generated file that the change edits."""
        changed = [path for path in self.changed or () if path.endswith(suffixes) and self.owns(path)]
        generated = [path for path in changed if self.scope.is_generated(self.tree, path)]
        return list(dict.fromkeys([*self.sources(suffixes), *generated]))

    def on_base(self, side: "Side", focus: frozenset[str] = frozenset()) -> "Job":
        return replace(self, side=side, focus=focus, all_tests=False, fail_fast=False)

    def start(self, step: Step) -> "Process":
        return self.runner.start(step, self.folder)

    def run(self, step: Step) -> Completed:
        """Raises ScError when the program is missing or the budget runs out."""
        return self.start(step).finish()


Check = Callable[[Job], Outcome]


def of_code(check: Check) -> Check:
    """For a check that reads no prose. A change of nothing else passes it, and does not load it."""
    return lambda job: Outcome() if job.changes_only_prose else check(job)


def late(target: str, **keywords: Any) -> Callable[..., Any]:
    """The function `module:name`, imported when it is first called: a run loads only the checks that it needs."""
    module, _, name = target.partition(":")
    return lambda *args, **more: getattr(import_module(module), name)(*args, **keywords, **more)
