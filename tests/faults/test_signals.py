"""Whatever ends a run, it leaves no process, no temporary folder and no changed file."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

from scorecard.base import processes
from tests.support import BIN, ROOT

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to a parent that asks")
DETACHED = """\
import os, subprocess, sys
apart = subprocess.Popen(["sleep", "600"], start_new_session=True, pass_fds=[os.open(sys.argv[1], os.O_WRONLY)])
apart.wait()
"""
UNWOUND = """\
import os, signal, sys, time
from scorecard.base import interrupts

class Finalized:
    def __del__(self):
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(60)

try:
    with interrupts.unwinding():
        exec(sys.argv[1])
except KeyboardInterrupt:
    sys.exit(130)
"""


@linux
def test_kills_at_random_moments():
    done = subprocess.run([sys.executable, "-m", "bench.kills", "3", "5"], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "| SIGKILL | 1 |" in done.stdout


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGQUIT])
def test_a_descendant_in_a_session_of_its_own_ends_with_the_run(repo, tmp_path, number):
    """The pipe opens when the descendant is about to start, and is at its end when that is gone."""
    os.mkfifo(pipe := tmp_path / "pipe")
    (temporary := tmp_path / "tmp").mkdir()
    config = f'pack = "command"\n[commands]\ntests = "{sys.executable} hang.py {pipe}"\n'
    repo.commit({"analyzer.toml": config, "hang.py": DETACHED})
    env = os.environ | {"TMPDIR": str(temporary)}
    argv, heeding = [BIN / "sc", "analyze", "--only", "tests"], partial(signal.signal, signal.SIGQUIT, signal.SIG_DFL)
    with subprocess.Popen(argv, cwd=repo.root, env=env, preexec_fn=heeding) as run:
        with open(pipe, "rb") as watched:
            time.sleep(0.1)
            run.send_signal(number)
            assert watched.read() == b""
        assert run.wait() == (-number if number == signal.SIGKILL else 130)
    for _ in range(2000):
        time.sleep(0.01 * any(temporary.iterdir()))
    assert not any(temporary.iterdir())


@pytest.mark.parametrize(
    ("code", "status"),
    [
        pytest.param("Finalized()\nfor _ in range(6000): time.sleep(0.01)", 130, id="inside a finalizer"),
        pytest.param(
            "try: signal.raise_signal(signal.SIGINT)\nexcept BaseException: raise ImportError", 130, id="disguised"
        ),
        pytest.param("signal.raise_signal(signal.SIGHUP)", 0, id="under nohup"),
        pytest.param(
            "try: signal.raise_signal(2)\nfinally: signal.raise_signal(2); os._exit(7)", 7, id="twice while clearing up"
        ),
    ],
)
def test_a_signal_unwinds_once(code, status):
    def as_nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    done = subprocess.run([sys.executable, "-c", UNWOUND, code], capture_output=True, preexec_fn=as_nohup)
    assert (done.returncode, done.stderr) == (status, b"")


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_a_whole_family_is_ended_by_either_process_table(tmp_path, monkeypatch, platform):
    os.mkfifo(pipe := tmp_path / "pipe")
    child = processes.spawn([sys.executable, "-c", DETACHED, str(pipe)])
    monkeypatch.setattr(processes.sys, "platform", platform)
    with open(pipe, "rb") as watched:
        assert processes.command_line(child.pid)[1] == "-c"
        time.sleep(0.1)
        processes.end(child)
        assert watched.read() == b""


@pytest.mark.parametrize(
    ("argv", "line"),
    [
        (["ruff.exe", "a b.py", 'say "hi"'], r'ruff.exe "a b.py" "say \"hi\""'),
        ([r"C:\n p\eslint.CMD", "a&b.js", "--x=1", "d r\\"], r'"C:\n p\eslint.CMD" "a&b.js" "--x=1" "d r\\"'),
        ([r"C:\cmd.exe", "/d", "/c", 'make "a b" && x'], r'C:\cmd.exe /d /s /c "make "a b" && x"'),
        (["npm.cmd", "%PATH%.js"], None),
    ],
)
def test_command_lines_for_windows(argv, line):
    if line is None:
        with pytest.raises(ValueError, match="batch file"):
            processes.windows_command(argv)
    else:
        assert processes.windows_command(argv) == line
