"""`sc watch`, as a real process on real saves."""

import json
import os
import queue
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from scorecard.cli.watch import stages
from scorecard.engine.analyze import Request, analyze
from tests.packs.test_node import CALC, shop
from tests.projects.opening import judged
from tests.pythons import NEW, shared_venv
from tests.support import BIN
from tests.watch.test_test_command import PYTHON

LINT = "! grep -rHn --include=*.txt bad ."


def config(tests="true"):
    return f"pack = 'command'\n[commands]\nlint = '{LINT}'\ntests = '{tests}'\n"


@contextmanager
def watching(repo, *flags):
    """Gives the process, and a function that waits for its next line."""
    process = subprocess.Popen([BIN / "sc", "watch", *flags], cwd=repo.root, stdout=subprocess.PIPE, text=True)
    lines = queue.SimpleQueue()
    threading.Thread(target=lambda: [lines.put(line.strip()) for line in process.stdout], daemon=True).start()
    try:
        yield process, lambda timeout=180: lines.get(timeout=timeout)
    finally:
        process.terminate()  # A job in the background ignores SIGINT.
        process.wait(60)


def until(read, verdict):
    while (report := json.loads(read()))["verdict"] != verdict:
        pass
    return report


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_saves_new_folders_and_branch_switches_are_judged(repo):
    repo.commit({"analyzer.toml": config(), "a.txt": "good\n"})
    with watching(repo, "--format", "json") as (_, read):
        until(read, "pass")
        repo.write({"../a.tmp": " bad\n"})
        os.replace(repo.root / "../a.tmp", repo.root / "a.txt")  # As an editor saves.
        assert until(read, "fail")["findings"][0]["file"] == "a.txt"
        repo.git("checkout", "-q", "a.txt")
        until(read, "pass")
        (repo.root / "new/deep").mkdir(parents=True)
        time.sleep(0.3)
        repo.write({"new/deep/b.txt": " bad\n"})
        assert until(read, "fail")["findings"][0]["file"] == "new/deep/b.txt"
        repo.git("switch", "-qc", "other")
        repo.commit({"new/deep/b.txt": " bad\n"})
        assert until(read, "pass")["scope"]["paths"] == []


@pytest.mark.parametrize("folder", ["empty", "empty/deep", "left"])
def test_a_save_is_seen_in_a_folder_that_held_nothing_for_git(repo, folder):
    repo.commit({"analyzer.toml": config(), ".gitignore": "*.log\n"})
    (repo.root / "empty/deep").mkdir(parents=True)
    repo.write({"left/old.log": ""})
    with watching(repo, "--format", "json") as (_, read):
        until(read, "pass")
        repo.write({f"{folder}/a.txt": " bad\n"})
        until(read, "fail")


def test_a_folder_that_is_made_anew_is_still_watched(repo):
    repo.commit({"analyzer.toml": config(), "in/a.txt": "good\n"})
    with watching(repo, "--format", "json") as (_, read):
        until(read, "pass")
        shutil.rmtree(repo.root / "in")
        repo.write({"in/a.txt": " bad\n"})
        until(read, "fail")
        repo.write({"in/a.txt": "better\n"})
        until(read, "pass")


def test_new_folders_in_a_submodule_do_not_end_the_watcher(repo):
    repo.commit({"analyzer.toml": config()})
    with watching(repo, "--format", "json") as (_, read):
        until(read, "pass")
        repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(repo.root), "inner")
        while ".gitmodules" not in until(read, "pass")["scope"]["paths"]:
            pass
        (repo.root / "inner/new").mkdir()
        time.sleep(0.3)
        repo.write({"a.txt": " bad\n"})
        until(read, "fail")


def test_lines_are_in_a_compiler_s_form(repo):
    repo.commit({"analyzer.toml": config(), "a.txt": "good\n"})
    repo.write({"a.txt": "good\n bad\n"})
    with watching(repo) as (_, read):
        assert [read(), read(), read()] == ["sc: judging", "a.txt:2:1: error: bad [lint.failed]", "sc: FAIL lint"]


def test_a_newer_save_supersedes_a_run_and_nothing_outlives_the_watcher(repo):
    detach = "(setsid sleep 100 & echo $! >> ../pids) > /dev/null 2>&1; " if sys.platform == "linux" else ""
    tests = f"echo $$ >> ../pids; {detach}echo >> ../runs; ! grep -q slow a.py || sleep 100"
    repo.commit({"analyzer.toml": config(tests), "a.py": "1\n"})
    pids, runs = repo.root / "../pids", repo.root / "../runs"
    repo.write({"a.py": "slow\n", "../runs": ""})
    with watching(repo, "--format", "json") as (process, read):
        for count, text in enumerate([*(f"slow {number}\n" for number in range(4)), "quick\n"], 1):
            wait_for(lambda count=count: len(runs.read_text()) == count)
            repo.write({"a.py": text})
        assert json.loads(read())["verdict"] == "pass"
        repo.write({"a.py": "slow again\n"})
        wait_for(lambda: len(runs.read_text()) == 7)
    assert process.returncode == 130
    for pid in pids.read_text().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands over detached processes")
@pytest.mark.parametrize("is_warm", [False, True])
def test_what_a_superseded_run_detached_ends_with_it(repo, tmp_path_factory, monkeypatch, is_warm):
    for name, value in shared_venv(tmp_path_factory, NEW, "pytest").items():
        monkeypatch.setenv(name, value)
    # It reads app.py before the test can save it again, and goes on only once the process is out of its group.
    detach = 'setsid -f sh -c "echo \\$\\$; exec sleep 100 > /dev/null" 2> /dev/null'
    script = f"slow=$(grep -c slow app.py); echo $({detach}) >> ../pids; [ $slow = 0 ] || sleep 100"
    test = f"import os, app\n\n\ndef test_it():\n    assert not os.system({script!r})\n"
    repo.commit(PYTHON | ({"tests/test_it.py": test} if is_warm else {"analyzer.toml": config(script)}))
    pids = repo.root / "../pids"
    repo.write({"app.py": PYTHON["app.py"] + "A = 'first'\n"})
    with watching(repo, "--format", "json", "--only", "tests") as (_, read):
        until(read, "pass")
        repo.write({"app.py": PYTHON["app.py"] + "A = 'slow'\n"})
        wait_for(lambda: len(pids.read_text().split()) == 2)
        repo.write({"app.py": PYTHON["app.py"] + "A = 'quick'\n"})
        until(read, "pass")
        assert [os.path.exists(f"/proc/{pid}") for pid in pids.read_text().split()[:2]] == [True, False]


@pytest.mark.parametrize(("one", "verdict"), [("return 1", "pass"), ("return 0", "fail")])
def test_a_superseded_run_keeps_what_it_learned(repo, tmp_path_factory, monkeypatch, one, verdict):
    for name, value in shared_venv(tmp_path_factory, NEW, "pytest").items():
        monkeypatch.setenv(name, value)
    log = "    open('../runs', 'a').write('{}')\n"
    first = PYTHON["tests/test_one.py"] + log.format(1) + "    __import__('time').sleep(1)\n"
    second = (
        PYTHON["tests/test_two.py"] + log.format(2) + "    __import__('time').sleep(100 * ('slow' in two.__doc__))\n"
    )
    app = PYTHON["app.py"].replace("two():", "two():\n    'slow'")
    repo.commit(PYTHON | {"tests/test_one.py": first, "tests/test_two.py": second})
    repo.write({"app.py": app, "../runs": ""})
    with watching(repo, "--format", "json", "--only", "tests") as (_, read):
        wait_for(lambda: "2" in (repo.root / "../runs").read_text())
        time.sleep(1)
        repo.write({"app.py": app.replace("slow", "quick").replace("return 1", one)})
        assert json.loads(read())["verdict"] == verdict
    assert verdict == "fail" or (repo.root / "../runs").read_text() == "122"


def test_a_file_that_the_tests_write_causes_no_loop(repo):
    repo.commit({"analyzer.toml": config("echo $$ > out.txt; sleep 0.3"), "a.txt": "1\n"})
    repo.write({"a.txt": "2\n"})
    with watching(repo, "--format", "json") as (_, read):
        assert json.loads(read())["changed_meanwhile"] == ["out.txt"]
        with pytest.raises(queue.Empty):
            read(2)


def test_a_file_that_the_tests_make_and_remove_supersedes_nothing(repo):
    tests = "echo >> ../runs; touch made.db; sleep 0.4; rm made.db"
    repo.commit({"analyzer.toml": config(tests), "a.txt": "1\n"})
    repo.write({"a.txt": "2\n"})
    with watching(repo, "--format", "json") as (_, read):
        assert json.loads(read())["changed_meanwhile"] == []
    assert (repo.root / "../runs").read_text() == "\n"


def test_a_failure_shows_at_once_and_is_corrected_if_the_base_has_it(repo):
    repo.commit(PYTHON | {"app.py": (broken := PYTHON["app.py"].replace("return 2", "return 3"))})
    repo.write({"app.py": broken.replace("return 1", "return 2 - 1")})
    with watching(repo, "--format", "json", "--only", "tests") as (_, read):
        assert [json.loads(read())["verdict"] for _ in range(2)] == ["fail", "pass"]
        repo.write({"app.py": broken.replace("return 1", "return 3 - 2")})
        assert json.loads(read())["verdict"] == "pass"


def test_the_file_of_a_slow_failure_runs_first(repo):
    repo.commit(PYTHON)
    repo.write({"app.py": PYTHON["app.py"].replace("return 2", "return 3")})
    last, shown = judged(repo, diff="HEAD", only="tests") | {"timings": {"tests": 9000}}, []
    repo.write({"app.py": PYTHON["app.py"].replace("return 2", "return 4").replace("return 1", "return 5")})
    request = Request(str(repo.root), diff="HEAD", only="tests")
    stages.judge(request, last, analyze, lambda kind, report: shown.append((kind, report["findings"][0]["symbol"])))
    assert shown == [("interim", "test_two"), ("early", "test_one")]


def test_vitest_is_started_ahead_and_runs_the_code_as_it_is_then(repo):
    probe = (
        "import fs from 'node:fs';\nfs.writeFileSync('../started', fs.readFileSync(`/proc/${process.pid}/cmdline`));\n"
    )
    shop(repo, "vitest").commit({"vitest.config.js": probe + "export default {};\n"})
    with watching(repo, "--format", "json", "--only", "tests") as (_, read):
        for body, verdict in (("b + a", "pass"), ("b + a + 0", "pass")):
            repo.write({"src/calc.js": CALC.replace("a + b", body)})
            while not (report := until(read, verdict))["runs"]:
                pass
        assert (report["tests"]["selected"], "--version" in (repo.root / "../started").read_text()) == (1, True)
        repo.write({"src/calc.js": CALC.replace("a + b", "a - b")})
        assert until(read, "fail")["findings"][0]["file"] == "test/app.test.js"


def test_a_commit_joins_the_run_that_is_under_way(repo, monkeypatch):
    monkeypatch.setenv("HOLD", "../hold")
    monkeypatch.setenv("RUNS", "../runs")
    repo.commit({"analyzer.toml": config("echo >> $RUNS; while test -e $HOLD; do sleep 0.1; done"), "a.txt": "1\n"})
    repo.write({"../hold": "", "../runs": ""})
    repo.stage({"a.txt": "2\n"})
    with watching(repo, "--format", "json"):
        wait_for((repo.root / "../runs").read_text)
        threading.Timer(2, (repo.root / "../hold").unlink).start()
        report = judged(repo, staged=True)
    assert (report.exit, report["runs"], (repo.root / "../runs").read_text()) == (0, [], "\n")


def test_the_watcher_joins_a_commit_that_began_first(repo, monkeypatch):
    monkeypatch.setenv("HOLD", "../hold")
    monkeypatch.setenv("RUNS", "../runs")
    repo.commit({"analyzer.toml": config("echo >> $RUNS; while test -e $HOLD; do sleep 0.1; done"), "a.txt": "1\n"})
    repo.write({"../hold": "", "../runs": "", ".sc/cache/.watched": ""})
    repo.stage({"a.txt": "2\n"})
    waiting = threading.Event()

    def let_go(_runner):
        if not waiting.is_set():
            waiting.set()
            threading.Timer(1, (repo.root / "../hold").unlink).start()

    with ThreadPoolExecutor() as pool:
        commit = pool.submit(judged, repo, staged=True)
        wait_for((repo.root / "../runs").read_text)
        report = analyze(Request(str(repo.root), diff="HEAD", is_watched=True), let_go)
    assert (commit.result().exit, report["verdict"], report["runs"]) == (0, "pass", [])
