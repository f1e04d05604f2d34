"""Whatever cuts a run short, its tests get to put back what they changed."""

import signal
import subprocess
import sys
import time

import pytest

from scorecard.base import processes
from tests.support import BIN

SLOW = """\
import pathlib, time
env = pathlib.Path(".env")
try:
    env.write_text("test")
    time.sleep(60)
finally:
    time.sleep(0.3)
    env.write_text("mine")
"""


def wait_for(file, text):
    deadline = time.monotonic() + 60
    while file.read_text() != text and time.monotonic() < deadline:
        time.sleep(0.02)
    return file.read_text() == text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, None])
def test_a_teardown_runs_below_a_shell_that_exits_at_once(repo, number):
    """With no signal the budget ends the run, which was started as a background job is: ignoring SIGINT."""
    line = f"trap 'exit 1' INT; (trap - INT; exec {sys.executable} -S slow.py) | cat"
    repo.commit({"analyzer.toml": f'pack = "command"\n[commands]\ntests = "{line}"\n', "slow.py": SLOW, ".env": "mine"})
    argv = [BIN / "sc", "analyze", "--only", "tests", "--budget-seconds", "60" if number else "5"]
    heeding = signal.SIG_DFL if number else signal.SIG_IGN
    with subprocess.Popen(argv, cwd=repo.root, preexec_fn=lambda: signal.signal(signal.SIGINT, heeding)) as run:
        assert wait_for(repo.root / ".env", "test")
        if number:
            run.send_signal(number)
    assert run.returncode == {signal.SIGKILL: -9, None: 2}.get(number, 130)
    assert (
        wait_for(repo.root / ".env", "mine") if number == signal.SIGKILL else (repo.root / ".env").read_text() == "mine"
    )


def test_a_command_that_ignores_the_interrupt_is_killed_after_the_grace():
    child = processes.spawn(["sh", "-c", "trap '' INT; echo; sleep 600"], stdout=subprocess.PIPE)
    child.stdout.readline()
    processes.interrupt([child], grace=0.1)
    assert (child.stdout.read(), child.wait()) == (b"", -signal.SIGKILL)
    processes.end(child)
