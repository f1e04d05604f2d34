"""What a caller asks of the gate, and how that becomes a change and a config."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from scorecard.base.errors import ScError
from scorecard.base.files import relative
from scorecard.base.model import Outcome
from scorecard.git.repository import Repository, locate
from scorecard.git.tree import Tree
from scorecard.job import change, config
from scorecard.job.cache import Cache
from scorecard.job.change import Change
from scorecard.job.checkout import Side
from scorecard.job.config import Config
from scorecard.job.scope import is_not_worth_listing

if TYPE_CHECKING:
    from scorecard.job.by_hand import ByHand


@dataclass(frozen=True)
class Request:
    """The flags of `sc analyze`. None leaves a setting to the config."""

    path: str = "."
    staged: bool = False
    diff: str | None = None  # "" picks the base.
    diff_head: str | None = None
    commit: str | None = None  # Judge this commit's whole tree, not the work tree.
    paths: Sequence[str] | None = None  # Relative to `path`.
    fail_on: str | None = None
    only: str | None = None
    without: Sequence[str] = ()  # Gates to leave out, when `only` names none.
    all_tests: bool = False
    pack: str | None = None
    budget_seconds: float | None = None
    config: str | None = None
    shard: str | None = None  # "I/N"
    shard_times: str | None = None  # An earlier report, whose times balance the shards.
    spec: str | None = None
    mutation: str | None = None  # off, diff or full
    llm: str | None = None  # off or on
    intent: str | None = None
    reviewer: Callable[..., Outcome] | None = None  # What asks the model. The engine itself calls out to nothing.
    agent: bool = False  # A coding agent's work is judged, so the settings of the base hold.
    bases: Callable[[Repository], list[Tree]] | None = None  # With `diff`: these, in place of the merge base.
    excuses_old_failures: bool = False  # As `staged` does: a test that fails in the same way at the base is existing.
    is_watched: bool = False  # `sc watch` asks, so another run of the same content waits for this one.
    by_hand: "ByHand | None" = None  # `sc test` asks.
    baseline: bool = False
    write_baseline: bool = False
    coverage_out: Path | None = None  # Where to write the coverage, as LCOV or Cobertura.
    outputs: Sequence[Path] = ()  # Report files, which are no part of the project.


def open_change(request: Request) -> Change:
    folder = Path(request.path).resolve()
    if not folder.is_dir():
        raise ScError(f"{request.path} is not a folder", "Pass the project's folder. To judge files, use --paths.")
    if request.diff_head and request.diff is None:
        raise config.invalid("--diff-head needs --diff", "Add `--diff BASE`.")
    location = locate(folder)
    root = location.root if location else folder
    prefix = "" if folder == root else folder.relative_to(root).as_posix() + "/"
    outputs = frozenset(relative(path.resolve(), root) for path in request.outputs)
    if location is None:
        if request.staged or request.diff is not None:
            raise ScError(f"{request.path} is not in a git repository", "Run `git init`, or judge the whole tree.")
        return _listing(_plain_folder(folder), request.paths)
    repository = Repository(location, outputs, look_ahead=True)
    try:
        return _change_in(repository, prefix, request)
    except BaseException:
        repository.close()
        raise


def _change_in(repository: Repository, prefix: str, request: Request) -> Change:
    if request.staged:
        return change.staged(repository, prefix)
    if request.bases and request.diff is not None:
        return change.between(
            repository, prefix, request.bases(repository), repository.work_tree, request.diff, repository.head
        )
    if request.diff is not None:
        return change.since(repository, prefix, request.diff, request.diff_head)
    whole = change.whole(repository, prefix, request.commit)
    if prefix and not any(path.startswith(prefix) for path in whole.head.tree):  # As in an ignored folder.
        repository.close()
        return _listing(_plain_folder(repository.root / prefix), request.paths)
    return _listing(whole, request.paths)


def _plain_folder(folder: Path) -> Change:
    from scorecard.git.ignore import walk

    return Change(folder, "", Side(walk(folder, lambda path: is_not_worth_listing(folder / path))))


def _listing(whole: Change, listed: Sequence[str] | None) -> Change:
    if listed is None:
        return whole
    paths: set[str] = set()
    for name in listed:
        full = os.path.join(whole.root, whole.prefix, name if os.sep == "\\" else name.replace("\\", "/"))
        path = relative(Path(full).parent.resolve() / Path(full).name, whole.root)
        inside = "" if path == "." else path + "/"
        found = [path] if path in whole.head.tree else [file for file in whole.head.tree if file.startswith(inside)]
        if not found:
            raise ScError(
                f"{name} is not a file of this project", "List existing files, relative to the analyzed folder."
            )
        paths.update(found)
    if not paths:
        raise ScError("the list of paths is empty", "List the files to judge, one a line.")
    return replace(whole, paths=sorted(paths))


def load_config(request: Request, judged: Change, cache: Cache) -> Config:
    """The project's file comes from the judged content, so that an unstaged edit cannot loosen the gate."""
    if request.config:
        return _read(Path(request.config))
    path = judged.prefix + config.FILE_NAME
    side = judged.bases[0] if request.agent and judged.bases else judged.head
    if (data := side.tree.get(path)) is not None:
        return _parsed(data, path, cache)
    local = judged.root / path
    if local.is_file() and not any(
        path in each.tree for each in (judged.head, *judged.bases) if each is not side
    ):  # Untracked, ignored or a link.
        return _read(local)
    return _read(config.user_path()) if config.user_path().is_file() else Config()


def _parsed(data: bytes, path: str, cache: Cache) -> Config:
    """Validating loads jsonschema, and every command would wait for that."""
    known, values = cache.load("config") or (None, {})
    if known == data:
        return Config(values)
    parsed = config.parse(data, config.FILE_NAME, path)
    if not parsed.warnings:
        cache.store("config", (data, parsed.values))
    return parsed


def _read(file: Path) -> Config:
    try:
        return config.parse(file.read_bytes(), str(file))
    except OSError as error:
        raise config.invalid(f"{file} cannot be read: {error.strerror}", "Check the config file's path.") from None
