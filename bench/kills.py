"""Kill `sc analyze` at random moments, and see what it leaves. For Linux, which hands us the processes that outlive it.

python -m bench.kills [COUNT] [SEED]
"""

import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from bench.timing import heading, row
from bench.trial import FAILS, SCOPES, Project, is_right
from scorecard.base import processes

SIGNALS = (signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
FAULTS = ("Files changed", "Processes left", "Temporary files left", "Tracebacks", "Wrong verdicts")
COLUMNS = ("Runs", "Cut short", *FAULTS)

_GRACE_SECONDS = 20  # A busy machine is slow even to end a process. The test's own would last ten minutes.
_WITH_CHILDREN = """\
import subprocess
import time

from shop.price import total


def test_with_children():
    children = [subprocess.Popen(["sleep", "600"], start_new_session=apart) for apart in (False, True)]
    time.sleep(0.2 * bool(total([1])))
    for child in children:
        child.kill()
"""


class Trials:
    def __init__(self, folder: Path, seed: int) -> None:
        self._project = Project(folder, {"tests/test_children.py": _WITH_CHILDREN})
        self._chance = random.Random(seed)
        self._seconds = 1.0  # Of the last whole run.

    def run(self, number: int, sent: signal.Signals) -> dict[str, bool]:
        project, chance = self._project, self._chance
        if chance.random() < 0.15:
            shutil.rmtree(chance.choice([project.cache, project.root / ".sc"]), ignore_errors=True)
        kind, argv = self._change(2 * number + 1)
        before = project.snapshot()
        status, output, errors = self._killed(argv, sent)
        facts = {"Runs": True, "Cut short": status in (130, -sent), "Processes left": _are_left()}
        facts |= {"Files changed": project.snapshot() != before, "Tracebacks": _is_ours(errors)}
        facts["Temporary files left"] = bool([shutil.rmtree(each) for each in project.temporary.glob("sc-*")])
        wrong = not facts["Cut short"] and _ended_wrongly(status, output, errors, kind)
        kind, argv = chance.choice([lambda: (kind, argv), lambda: self._change(2 * number + 2)])()
        facts["Wrong verdicts"] = not self._judges(argv, kind) or wrong
        _explain(facts, number, sent.name, status, errors.decode())
        return facts

    def _change(self, number: int) -> tuple[str, list[str]]:
        kind = self._chance.choice([*FAILS, "harmless"])
        return kind, self._project.prepare(number, kind, self._chance.choice(list(SCOPES)))

    def _killed(self, argv: list[str], sent: signal.Signals) -> tuple[int, bytes, bytes]:
        """A terminal signals the whole group, and an impatient user signals again."""
        child, chance = self._project.start(argv), self._chance
        time.sleep(chance.random() * 0.9 * self._seconds)
        for _ in range(chance.choice((1, 1, 3))):
            chance.choice((os.kill, os.killpg))(child.pid, sent)
            time.sleep(chance.random() * 0.005)
        output, errors = child.communicate()
        return child.returncode, output, errors

    def _judges(self, argv: list[str], kind: str) -> bool:
        started, child = time.monotonic(), self._project.start(argv)
        output, _ = child.communicate()
        self._seconds = time.monotonic() - started
        _are_left()
        return is_right(child.returncode, output, kind)


def _explain(facts: dict[str, bool], *details: object) -> None:
    if faults := [name for name in FAULTS if facts[name]]:
        print(faults, *details, file=sys.stderr)


def _is_python_s_start(errors: bytes) -> bool:
    """Ctrl-C before `main` begins gets the interpreter's own message."""
    is_before_ours = b"init_import_site" in errors or b", in main\n" not in errors  # site has a `main` too.
    return b"KeyboardInterrupt" in errors and is_before_ours and b"ignored" not in errors


def _ended_wrongly(status: int, output: bytes, errors: bytes, kind: str) -> bool:
    return not (_is_python_s_start(errors) or is_right(status, output, kind))


def _is_ours(errors: bytes) -> bool:
    return errors not in (b"", b"interrupted\n") and not _is_python_s_start(errors)


def _are_left() -> bool:
    deadline = time.monotonic() + _GRACE_SECONDS
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.01)
        processes.end_orphans()
        return True
    return False


def _prepare() -> None:
    processes.adopt_orphans()
    for sent in SIGNALS[1:]:  # A background job ignores some, and so would `sc`.
        signal.signal(sent, signal.default_int_handler)


def main(count: int = 200, seed: int = 0) -> bool:
    _prepare()
    totals = {sent: Counter() for sent in SIGNALS}
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(Path(folder), seed)
        for number in range(count):
            sent = SIGNALS[number % len(SIGNALS)]
            totals[sent].update(trials.run(number, sent))
    print(heading("Signal", *COLUMNS))
    for sent, total in totals.items():
        print(row(sent.name, *(int(total[name]) for name in COLUMNS)))
    return any(map(sum(totals.values(), Counter()).get, FAULTS))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
