"""Scanning many files on disk. A large tree is shared out to helpers, which run this module."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO

from scorecard.secrets import packed
from scorecard.secrets.kinds import Kind

if TYPE_CHECKING:
    from scorecard.secrets.helpers import Helper

Results = dict[str, packed.Contents | OSError]
"""By path, for each file that is not clean: what it holds, or why it could not be read."""
Waiting = Callable[[], AbstractContextManager[None]]

_FILES_WORTH_A_PROCESS = 1000
_MOST_PROCESSES = 4
_BATCH = 100
_MOST_BATCHES = 250  # A helper waits between two.
_SMALL = 120_000  # A larger buffer costs three more system calls a file.
_LARGEST_AHEAD = 2 << 20
_SELDOM_TRACKED = (".git", ".sc", ".venv", ".tox", "venv", "node_modules", "target", "__pycache__")
_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def scan_files(folder: str, paths: Sequence[str], team: Sequence[Kind], waiting: Waiting = nullcontext) -> Results:
    """`waiting` is entered while only other processes work, so that this one can do something else."""
    if len(paths) < 2 * _FILES_WORTH_A_PROCESS:
        return _scan_here(folder, paths, team)
    from scorecard.secrets import helpers

    ordered, size = sorted(paths), max(_BATCH, len(paths) // _MOST_BATCHES)
    batches = {at: (folder, ordered[at : at + size], team) for at in range(0, len(paths), size)}
    queue = deque(batches)
    done: dict[int, Results] = {}

    def feed(helper: "Helper") -> None:
        with suppress(*helpers.FAULTS):
            for at in _until_empty(queue.popleft):  # From the front, where a helper that started ahead has been.
                done[at] = helper.ask(batches[at])
        helper.close()

    others = helpers.take(min(helpers.cores(), _MOST_PROCESSES, len(paths) // _FILES_WORTH_A_PROCESS) - 1)
    threads = [threading.Thread(target=feed, args=(helper,), daemon=True) for helper in others]
    for thread in threads:
        thread.start()
    for at in _until_empty(queue.pop):
        done[at] = _scan_here(*batches[at])
    with waiting():
        for thread in threads:
            thread.join()
    # What a helper took and did not answer is scanned here.
    parts = (done[at] if at in done else _scan_here(*batch) for at, batch in batches.items())
    return {path: result for part in parts for path, result in part.items()}


def _until_empty(pop: Callable[[], int]) -> Iterator[int]:
    with suppress(IndexError):
        while True:
            yield pop()


def _scan_here(folder: str, paths: Sequence[str], team: Sequence[Kind]) -> Results:
    results: Results = {}
    for path in paths:
        try:
            if (contents := _scan_file(f"{folder}/{path}", path, team)) != packed.CLEAN:
                results[path] = contents
        except OSError as error:
            if not os.path.islink(f"{folder}/{path}"):
                results[path] = error
    return results


def _scan_file(file: str, path: str, team: Sequence[Kind]) -> packed.Contents:
    descriptor = os.open(file, _FLAGS)
    try:
        data = os.read(descriptor, _SMALL)
        if not os.read(descriptor, 1):
            return packed.of_bytes(path, data, team)
        with open(descriptor, "rb", buffering=0, closefd=False) as stream:
            return packed.of_stream(path, stream, team)
    finally:
        os.close(descriptor)


def serve(questions: BinaryIO, answers: BinaryIO, ahead: str = "") -> None:
    """A helper's main loop. Until the first request comes, it scans the folder `ahead` in the order of its paths."""
    import pickle

    asked: list[Any] = []
    listener = threading.Thread(target=lambda: asked.append(_next(questions)))
    listener.start()
    guessed = _scan_ahead(ahead, partial(bool, asked)) if ahead else {}
    listener.join()
    while question := asked.pop() if asked else _next(questions):
        folder, paths, team = question
        known = guessed if folder == ahead and not team else {}
        results = _scan_here(folder, [path for path in paths if path not in known], team)
        answers.write(b"\nanswer\n")
        pickle.dump(results | {path: known[path][path] for path in paths if known.get(path)}, answers)
        answers.flush()


def _next(questions: BinaryIO) -> Any:
    import pickle

    with suppress(EOFError):
        return pickle.load(questions)


def _scan_ahead(folder: str, is_asked: Callable[[], bool]) -> dict[str, Results]:
    guessed = {}
    for path in _likely_files(folder, ""):
        if is_asked():
            break
        guessed[path] = _scan_here(folder, [path], ())
    return guessed


def _likely_files(folder: str, prefix: str) -> Iterator[str]:
    """In the order of their paths, and none that would take long."""
    with suppress(OSError, RecursionError):
        entries = {
            f"{entry.name}/" if entry.is_dir(follow_symlinks=False) else entry.name: entry
            for entry in os.scandir(f"{folder}/{prefix}")
            if entry.name not in _SELDOM_TRACKED
        }
        for name in sorted(entries):
            if name.endswith("/"):
                yield from _likely_files(folder, prefix + name)
            elif entries[name].is_file(follow_symlinks=False) and entries[name].stat().st_size < _LARGEST_AHEAD:
                yield prefix + name


if __name__ == "__main__":
    serve(sys.stdin.buffer, sys.stdout.buffer, *sys.argv[1:])
    os._exit(0)  # Taking the automata apart would keep the parent waiting.
