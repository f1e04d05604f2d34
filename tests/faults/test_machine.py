"""Full and read-only disks, no home, several runs at once, floods of output, and caches that must not grow."""

import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import pytest

from bench import growth
from bench.trial import Project, is_right
from scorecard.base import stored
from scorecard.base.errors import ScError
from scorecard.engine.request import Request, open_change
from scorecard.job import cache, output
from scorecard.job.cache import Cache
from scorecard.job.checkout import copies, homes
from scorecard.mcp_audit.targets import cache as servers
from tests.projects.opening import judged
from tests.support import BIN, need

LINT = 'pack = "command"\n[commands]\nlint = {run = "sh lint.sh", format = "text"}\n'


def with_mounts(repo, script, **env):
    """Run a shell script whose mounts no other process sees."""
    command = [need("unshare"), "--user", "--map-root-user", "--mount", "sh", "-ec"] if sys.platform == "linux" else []
    if not command or subprocess.run([*command, "mount -t tmpfs none ."], cwd=repo.root).returncode:
        pytest.skip("this system lets no user make a mount")
    env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **env}
    return subprocess.run([*command, script], cwd=repo.root, env=env, capture_output=True, text=True)


def in_a_copy(repo):
    """The index fails the linter, and the work tree would pass."""
    repo.commit({"analyzer.toml": LINT, "lint.sh": "true"})
    repo.stage({"lint.sh": "echo lint.sh:1:1: bad; false"})
    repo.write({"lint.sh": "true"})


def test_output_that_a_full_disk_lost_is_no_pass(repo, tmp_path):
    repo.commit({"analyzer.toml": LINT, "lint.sh": "head -c 300000 /dev/zero; echo lint.sh:1:1: bad; true"})
    done = with_mounts(
        repo, f"mount -t tmpfs -o size=256k none {tmp_path}/full; sc analyze", **full(tmp_path, "TMPDIR")
    )
    assert (done.returncode, "No space left on device" in done.stderr) == (2, True)


def full(tmp_path, variable):
    (tmp_path / "full").mkdir()
    return {variable: str(tmp_path / "full")}


@pytest.mark.parametrize("state", ["full", "read-only"])
def test_a_checkout_and_a_cache_that_take_no_writes_give_the_same_verdict(repo, tmp_path, state):
    in_a_copy(repo)
    harm = "mount -o remount,ro $XDG_CACHE_HOME" if state == "read-only" else "cat /dev/zero >fill 2>&- || true"
    script = f"""
        mount -t tmpfs -o size=32m none $XDG_CACHE_HOME; cp -R . $XDG_CACHE_HOME/own; cd $XDG_CACHE_HOME
        sc analyze own --staged >/dev/null || true; {harm}; sc analyze own --staged"""
    done = with_mounts(repo, script, **full(tmp_path, "XDG_CACHE_HOME"))
    assert (done.returncode, done.stderr, json.loads(done.stdout)["findings"][0]["message"]) == (1, "", "bad")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no full device")
def test_a_report_that_cannot_be_printed_is_exit_2(repo):
    repo.commit({"a.txt": ""})
    done = subprocess.run(
        f"{shlex.quote(str(BIN / 'sc'))} analyze --only secrets >/dev/full", shell=True, cwd=repo.root, stderr=-1
    )
    assert (done.returncode, done.stderr.count(b"No space left")) == (2, 1)


@pytest.mark.parametrize("place", ["relative", "{root}/analyzer.toml/x", "{root}/inside"])
def test_an_unusable_cache_folder_changes_nothing(repo, monkeypatch, place):
    in_a_copy(repo)
    before = repo.git("status", "--porcelain")
    monkeypatch.chdir(repo.root)
    monkeypatch.setenv("HOME", "nowhere")
    monkeypatch.setenv("XDG_CACHE_HOME", place.format(root=repo.root))
    assert (judged(repo, staged=True).exit, repo.git("status", "--porcelain")) == (1, before)


def test_runs_at_once_each_get_their_own_verdict(tmp_path):
    project = Project(tmp_path, {})
    old = project.prepare(1, "breaks a test", "--diff-head, in a copy")
    staged = project.prepare(2, "breaks lint", "--staged, in a copy")
    runs = [(old, "breaks a test"), (staged, "breaks lint"), (staged, "breaks lint"), (staged[:2], "harmless")]
    started = [(project.start(argv), kind) for argv, kind in runs]
    ended = [(child.communicate()[0], child.returncode, kind) for child, kind in started]
    assert [is_right(status, printed, kind) for printed, status, kind in ended] == [True] * 4


def test_a_run_that_keeps_its_copy_too_long_holds_up_no_other(repo, monkeypatch):
    in_a_copy(repo)
    monkeypatch.setattr(homes, "PATIENCE_SECONDS", 0.1)
    with closing(open_change(Request(path=str(repo.root), diff="HEAD", diff_head="HEAD"))) as stuck:
        repo.write({"untracked": ""})
        stuck.head.is_copy = True
        folder = stuck.head.checkout()
        assert judged(repo, staged=True).exit == 1
        assert (folder / "lint.sh").read_text() == "true"


def test_one_run_at_a_time_writes_the_cache(tmp_path):
    with closing(Cache(tmp_path)) as first, closing(Cache(tmp_path)) as second:
        first.store("a", 1)
        second.store("a", 2)
        assert second.load("a") == 1
        assert (first.folder("tool").parent, second.folder("tool").is_relative_to(tmp_path)) == (tmp_path / "cache", 0)


@pytest.mark.parametrize(("gate", "end", "status"), [("tests", "true", 0), ("tests", "false", 1), ("lint", "true", 2)])
def test_a_flood_of_output(repo, monkeypatch, gate, end, status):
    monkeypatch.setattr(output, "MAX_BYTES", 4 << 20)
    command = f"yes | head -c 9000000; sleep 0.2; echo the end; {end}"
    repo.commit({"analyzer.toml": f'pack = "command"\n[commands]\n{gate} = "{command}"\n'})
    report = judged(repo, only=gate)
    assert report.exit == status
    assert all(["the end", "Make it print less"][status - 1] in json.dumps(row) for row in report["findings"])


def test_a_log_is_cut_while_it_grows():
    with closing(output.Output(is_log=True)) as log:
        for number in range(20):
            log.files[0].write(b"x" * 1_000_000 + b"%d" % number)
            assert not log.floods()
            assert os.fstat(log.files[0].fileno()).st_size <= 2 << 20
        assert log.texts()[0].endswith("x19")


def test_nothing_grows_with_the_number_of_commits(tmp_path, monkeypatch):
    project, counts = Project(tmp_path, {}), []
    monkeypatch.setenv("XDG_CACHE_HOME", str(project.cache))
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    for number in (1, 2, 3, 4):  # A few slots fill during the first three.
        assert growth.judge_and_commit(project, number)
        counts.append([growth.usage(folder)[0] for folder in (project.root / ".sc", project.cache)])
    assert counts[2] == counts[3]


def aged(path, days):
    os.utime(path, (time.time() - days * stored.DAY,) * 2)


def test_old_half_written_and_oversized_entries_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_FOLDER_BYTES", 10)
    with closing(Cache(tmp_path)) as first:
        for name in ("old", "read", "new", "long/" * 100):
            first.store(name, 1)
    for name in ("old", "read", ".pruned"):
        aged(tmp_path / "cache" / name, 31)
    (tmp_path / "cache/.a.0123.tmp").touch()
    with closing(Cache(tmp_path)) as second:
        assert second.load("read") == second.load("long/" * 100) == 1
        (second.folder("big") / "file").write_bytes(bytes(11))
    left = {name for name in os.listdir(tmp_path / "cache") if not name.startswith("long")}
    assert left == {"read", "new", ".lock", ".pruned"}


def test_copies_go_when_they_are_unused_or_their_repository_is_gone(tmp_path):
    (kept := tmp_path / "kept").mkdir()
    with ExitStack() as running:
        with ExitStack() as ended:
            busy = homes.reserve(tmp_path / "unmounted", "head", running)
            gone = homes.reserve(tmp_path / "gone", "head", ended)
            recent, old, spare = (homes.reserve(kept, name, ended) for name in ("head", "old", "head.spare1"))
        for folder, days in ((recent, 2), (old, 31), (spare, 2)):
            aged(folder / "lock", days)
        with ExitStack() as later:
            homes.reserve(tmp_path / "another", "head", later)
        assert [each.exists() for each in (busy, recent, gone.parent, old, spare)] == [True, True, False, False, False]


def test_windows_without_links_says_what_to_turn_on(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise type("Refusal", (OSError,), {"winerror": 1314})

    monkeypatch.setattr(type(tmp_path), "symlink_to", refuse)
    with pytest.raises(ScError) as raised:
        copies.link(tmp_path / "a", tmp_path)
    assert "Developer Mode" in raised.value.fix


def test_installed_servers_go_when_they_are_unused():
    old, used = (servers.installed(key, print) for key in ("old", "used"))
    for folder in (old, used):
        aged(folder, 31)
    assert servers.installed("used", print) == used
    servers.installed("new", print)
    assert (old.exists(), used.exists()) == (False, True)


def test_a_report_can_go_to_a_pipe(repo):
    repo.commit({"a.txt": ""})
    assert repo.sc("analyze", "--only", "secrets", "--format", "gitlab", "--out", "/dev/stdout").stdout[:2] == "[]"
