"""Scanning many files on disk. A large tree is shared out to processes, which run this module."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress

from scorecard.checks.secrets import packed
from scorecard.checks.secrets.kinds import Kind

Results = dict[str, packed.Contents | OSError]
"""By path, for each file that is not clean: what it holds, or why it could not be read."""
Waiting = Callable[[], AbstractContextManager[None]]

_FILES_WORTH_A_PROCESS = 1000
_MOST_PROCESSES = 4
_SMALL = 120_000  # A larger buffer costs three more system calls a file.
_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def scan_files(folder: str, paths: Sequence[str], team: Sequence[Kind], waiting: Waiting = nullcontext) -> Results:
    """`waiting` is entered while only other processes work, so that this one can do something else."""
    count = min(os.cpu_count() or 1, _MOST_PROCESSES, len(paths) // _FILES_WORTH_A_PROCESS)
    if count < 2:
        return _scan_here(folder, paths, team)
    from concurrent.futures import ThreadPoolExecutor

    # This process has the report to prepare, and so takes a smaller share.
    ahead = min(_FILES_WORTH_A_PROCESS, len(paths) // 8) * (count - 1)
    first, rest = paths[:ahead], paths[ahead:]
    shares = [[*first[share - 1 :: count - 1], *rest[share::count]] for share in range(1, count)]
    with ThreadPoolExecutor(count) as pool:
        others = [pool.submit(_scan_elsewhere, folder, share, team) for share in shares]
        results = _scan_here(folder, rest[::count], team)
        with waiting():
            for other in others:
                results |= other.result()
    return results


def _scan_elsewhere(folder: str, paths: Sequence[str], team: Sequence[Kind]) -> Results:
    """Threads would spend their time waiting for the interpreter's lock, which each small file takes five times."""
    import pickle
    import subprocess
    import tempfile

    # A file, since filling a pipe would also wait for that lock. -P keeps the scanned project off sys.path.
    with suppress(OSError, subprocess.CalledProcessError, pickle.UnpicklingError), tempfile.TemporaryFile() as work:
        work.write(pickle.dumps((folder, paths, team)))
        work.seek(0)
        done = subprocess.run([sys.executable, "-P", "-m", __name__], stdin=work, capture_output=True, check=True)
        results: Results = pickle.loads(done.stdout)
        return results
    return _scan_here(folder, paths, team)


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


if __name__ == "__main__":
    import pickle

    pickle.dump(_scan_here(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
