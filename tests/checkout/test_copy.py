"""The judged content is what would be committed, wherever the project's environment points."""

import os
import random
import subprocess
from contextlib import closing, contextmanager

import pytest

from scorecard.engine.request import Request, open_change
from tests.gate.shop import BROKEN, HARMLESS, PYPROJECT, SHOP, SOUND
from tests.projects.opening import judged
from tests.pythons import NEW, OLD, make_venv
from tests.support import Repo, need

CHILD = """\
import subprocess, sys

def test_in_an_isolated_child():
    code = "from shop.price import total; assert total([1, 2]) == 3"
    subprocess.run([sys.executable, "-I", "-c", code], env={}, check=True, cwd="/")
"""
BY_FINDER = '\n[tool.setuptools]\npackages = ["shop"]\npackage-dir = {shop = "code/impl"}\n'
BY_PATH = '\n[tool.setuptools.packages.find]\nwhere = ["code"]\n'


@pytest.mark.parametrize(
    ("version", "folder", "settings", "install"),
    [
        pytest.param(OLD, "code/shop", BY_PATH, "-e.", id="editable by path"),
        pytest.param(NEW, "code/impl", BY_FINDER, "-e.", id="editable by finder"),
        pytest.param(NEW, "src/shop", "", ".", id="an installed copy"),
    ],
)
def test_imports_resolve_to_the_index(repo, version, folder, settings, install):
    def placed(files):
        return {path.replace("src/shop", folder): text for path, text in files.items()}

    repo.commit(placed(SHOP) | {"pyproject.toml": PYPROJECT + settings, "tests/test_child.py": CHILD})
    make_venv(repo.root / ".venv", version, "pytest", install, cwd=repo.root)
    repo.stage(placed(BROKEN))
    repo.write(placed(SOUND))
    report = repo.analyze("--staged", "--only", "tests", "--all-tests")
    assert [finding["symbol"] for finding in report["findings"]] == ["test_in_an_isolated_child", "test_total"]
    repo.stage(placed(HARMLESS))
    repo.write(placed(BROKEN))
    assert repo.analyze("--staged", "--only", "tests").exit == 0


def test_ignored_files_and_history_are_reachable_and_untracked_files_are_not(repo):
    test = """\
import os, subprocess

def test_surroundings():
    assert open("data/local.cfg").read() == "mine" and not os.path.exists("untracked.txt")
    assert subprocess.check_output(["git", "describe", "--tags"]) == b"v1\\n"
    subprocess.run("git commit -q --allow-empty -m stray; git tag stray", shell=True, check=True)
"""
    head = repo.commit(SHOP | {".gitignore": "*.cfg\n"})
    repo.git("tag", "v1")
    repo.stage({"tests/test_surroundings.py": test})
    repo.write({"data/local.cfg": "mine", "untracked.txt": "x"})
    assert repo.analyze("--staged", "--only", "tests")["findings"] == []
    assert (repo.git("rev-parse", "HEAD"), repo.git("tag")) == (head, "v1")


@pytest.mark.parametrize("seed", range(3))
def test_the_copy_equals_the_index_whatever_was_done_to_it(repo, seed):
    chance = random.Random(seed)
    repo.commit({"kept": "x"})
    for _ in range(8):
        repo.git("rm", "-rqf", "--ignore-unmatch", "a", "b")
        wanted = {top if chance.random() < 0.4 else f"{top}/{chance.choice('xy')}": chance.choice("12") for top in "ab"}
        repo.stage(wanted)
        repo.write({"untracked": "x"})
        change = open_change(Request(path=str(repo.root), staged=True))
        folder = change.head.checkout()
        files = [file for file in folder.rglob("*") if file.is_file() and ".git" not in file.parts]
        assert {file.relative_to(folder).as_posix(): file.read_text() for file in files} == wanted | {"kept": "x"}
        victim = chance.choice(files)
        times = victim.stat()
        victim.write_text("9")
        os.utime(victim, ns=(times.st_atime_ns, times.st_mtime_ns))
        (folder / "stray").write_text("x")
        change.close()


def test_a_sparse_checkout_is_judged_whole(repo):
    repo.commit(SHOP)
    repo.git("sparse-checkout", "set", "tests")
    report = repo.analyze()
    assert (report["findings"], report["tests"]["selected"]) == ([], 2)


def sh(folder, script):
    done = subprocess.run(["sh", "-ec", script], cwd=folder, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return done.stdout.strip()


@contextmanager
def copy_of(repo, side="head"):
    """The index's copy, or the base's."""
    with closing(open_change(Request(path=str(repo.root), staged=True))) as change:
        change.head.is_copy = True
        yield change.head.checkout() if side == "head" else change.bases[0].checkout()


@pytest.mark.parametrize("side", ["head", "base"])
def test_nothing_done_in_a_copy_reaches_the_user_and_all_is_undone_next_time(repo, side):
    repo.commit({".gitignore": ".env\ndata/\nnode_modules/\n.venv/\nalias\n", "pkg/a.js": "../data/a"})
    repo.write({".env": "mine", "data/deep/a": "mine", "../.env": "outer", ".venv/pyvenv.cfg": "", ".venv/lib/x": "x"})
    repo.write({"../data/a": "outer", "node_modules/.prisma/client": "mine"})
    repo.write({"node_modules/dep/index.js": "dep", "node_modules/.modules.yaml": "mine", "node_modules/.vite/x": "x"})
    sh(repo.root, 'mkdir data/empty; ln -s ../pkg node_modules/pkg; ln -s "$PWD/data" alias')
    listing = "find . ! -path './.git/*' | sort; "
    listing += "cat .env ../.env data/deep/a pkg/a.js node_modules/.m* node_modules/.p*/* ../data/a"
    before = sh(repo.root, listing)
    for _ in range(2):
        with copy_of(repo, side) as folder:
            assert sh(folder, "cat .env ../.env alias/deep/a node_modules/dep/index.js") == "mineouterminedep"
            sh(folder, "test -d data/empty; test -f .venv/lib/x; test ! -e node_modules/.vite")
            sh(folder, "for f in .env ../.env alias/deep/a node_modules/pkg/a.js node_modules/.m*; do echo >$f; done")
            sh(folder, "cp -R ../data twin; echo >twin/a; echo >node_modules/.prisma/client")
            sh(folder, "rm -r data/ node_modules/ .venv/")
    assert sh(repo.root, listing) == before


def test_a_path_into_the_user_s_folder_leads_into_the_copy(repo):
    line = 'echo >>"$LOG"; . ./.env; echo >>"$DB"; test "$PIP_CACHE_DIR" != "$PWD/cache"'
    repo.commit({".gitignore": ".env\n*.db\n", "test.sh": line})
    repo.stage({"analyzer.toml": 'pack = "command"\n[commands]\ntests = "sh -e test.sh"\n'})
    repo.write({".env": f"DB='{repo.root}/a.db'", "a.db": "mine", "b.db": "mine", "untracked": ""})
    env = {"LOG": f"{repo.root}/b.db", "PIP_CACHE_DIR": f"{repo.root}/cache"}
    assert repo.analyze("--staged", "--only", "tests", env=env).exit == 0
    assert sh(repo.root, "cat a.db b.db .env") == f"minemineDB='{repo.root}/a.db'"


def test_an_ignored_clone_keeps_its_history(repo):
    repo.commit({".gitignore": "clone/\n"})
    commit = Repo(repo.root / "clone").commit({"a": "1"})
    with copy_of(repo) as folder:
        assert sh(folder, "git -C clone rev-parse HEAD") == commit


def test_ignored_data_follows_the_user_s_edits(repo):
    repo.commit({".gitignore": "data/\n"})
    for files, expected in (({"data/a": "1", "data/b": "2"}, "12"), ({"data/a": "3", "data/b": None}, "3")):
        repo.write(files)
        with copy_of(repo) as folder:
            assert sh(folder, "cat data/*") == expected


def test_what_is_too_large_is_left_out_and_a_failure_says_so(repo, monkeypatch):
    monkeypatch.setenv("SCORECARD_COPY_LIMIT_MB", "1")
    config = 'pack = "command"\n[commands]\ntests = "cat small; cat big/0"\n'
    repo.commit({".gitignore": "big/\nsmall\n"})
    repo.stage({"analyzer.toml": config})
    repo.write({"small": "", "untracked": "", **{f"big/{number}": "" for number in range(60)}})
    [finding] = judged(repo, staged=True, only="tests")["findings"]
    assert "without big: too large to copy. If needed, raise SCORECARD_COPY_LIMIT_MB" in finding["suggested_action"]
    for limit, status in (("lots", 2), ("2", 0)):
        monkeypatch.setenv("SCORECARD_COPY_LIMIT_MB", limit)
        assert judged(repo, staged=True, only="tests").exit == status


def test_paths_that_leave_the_repository_still_resolve(repo):
    repo.write({"../common/lib": "near", "../../far/lib": "far"})
    repo.root.joinpath("out").symlink_to("../common")
    repo.root.joinpath("root").symlink_to(os.path.relpath("/dev/null", repo.root))
    repo.git("add", "-A")
    with copy_of(repo) as folder:
        assert sh(folder, "cat ../common/lib ../../far/lib out/lib root") == "nearfarnear"
        assert folder.name == repo.root.name


def test_the_copy_s_path_has_no_hidden_folder(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME")
    repo.commit({"a": ""})
    with copy_of(repo) as folder:
        assert folder.is_relative_to(tmp_path / "home")
        assert "/." not in "/" + str(folder.relative_to(tmp_path))


def test_git_in_a_copy_answers_as_in_the_user_s_folder(repo):
    base = repo.commit({"a": "1"})
    sh(
        repo.root,
        "git switch -qc a/b; git remote add origin /none; git update-ref refs/remotes/origin/main HEAD",
    )
    repo.stage({"a": "2"})
    questions = "git branch --show-current; git remote get-url origin; git rev-parse origin/main; git status -s"
    with copy_of(repo) as folder:
        assert sh(folder, questions) == sh(repo.root, questions)
        sh(folder, "git config user.name Other; git commit -qm stray")
    with copy_of(repo, "base") as folder:
        assert sh(folder, "git status -s") == ""
    assert (repo.git("rev-parse", "HEAD"), repo.git("config", "user.name")) == (base, "Test")


def test_line_endings_and_filters_are_applied(repo):
    need("git-lfs")
    sh(repo.root, "git lfs install --local --skip-repo")
    repo.commit({".gitattributes": "*.dat filter=lfs -text\n", "a.dat": "old", "b.dat": "same", "a.bat": "1\n"})
    repo.stage({"a.dat": "staged"})
    repo.write({"a.dat": "unstaged", ".git/hooks/pre-push": None})
    with copy_of(repo) as head, copy_of(repo, "base") as base:
        assert [sh(folder, "cat a.dat b.dat a.bat") for folder in (head, base)] == ["stagedsame1", "oldsame1"]
    assert not (repo.root / ".git/hooks/pre-push").exists()  # LFS installs its hooks whenever it can.
    repo.stage({".gitattributes": "*.dat filter=lfs -text\n*.bat eol=crlf\n"})
    with copy_of(repo) as head:
        assert ((head / "a.bat").read_bytes(), sorted(os.listdir(head))[:2]) == (b"1\r\n", [".git", ".gitattributes"])


@pytest.mark.parametrize("script", ["git checkout -q main", "echo 3 > m", "echo 3 > untracked.py"])
def test_a_submodule_is_at_its_staged_revision(repo, tmp_path, monkeypatch, script):
    library = Repo(tmp_path / "library")
    first = library.commit({"m": "1", ".gitignore": "built\n"})
    library.commit({"m": "2"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "lib")
    sh(repo.root, f"git -C lib checkout -q {first}; git add -A; git config submodule.lib.ignore all; echo b >lib/built")
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo.root / ".git/index"))  # As in a hook.
    assert not open_change(Request(path=str(repo.root), staged=True)).head.is_copy
    sh(repo.root / "lib", f"unset GIT_INDEX_FILE; {script}")
    with closing(open_change(Request(path=str(repo.root), staged=True))) as change:
        said = sh(change.head.checkout() / "lib", "unset GIT_INDEX_FILE; ls; cat m built; git rev-parse HEAD")
    assert said == f"built\nm\n1b\n{first}"


def test_a_partial_clone_is_judged_on_the_part_that_it_has(repo, tmp_path):
    repo.commit({"api/a": "1", "site/b": "only on the server"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--sparse", "--filter=blob:none", repo.root.as_uri(), str(part := tmp_path / "part"))
    sh(part, "git sparse-checkout set api; git remote set-url origin /offline; echo 2 >api/a; git add -A; touch api/x")
    with closing(open_change(Request(path=str(part), staged=True))) as change:
        assert [sh(side.checkout(), "ls; cat api/a") for side in (change.head, *change.bases)] == ["api\n2", "api\n1"]
    said = repo.sc("analyze", str(part), "--staged", "--only", "secrets", "--format", "pretty").stdout
    assert "not judged: this partial clone" in said


def test_a_command_in_a_copy_installs_nothing_into_a_shared_environment(repo):
    line = "test $UV_NO_SYNC$pnpm_config_verify_deps_before_run$INPUT_DIR = 1falsedata"
    repo.commit({".gitignore": ".venv/\n"})
    repo.stage({"analyzer.toml": f'pack = "command"\n[commands]\ntests = "{line}"\n'})
    repo.write({".venv/pyvenv.cfg": "", "untracked": ""})
    assert repo.analyze("--staged", "--only", "tests", env={"INPUT_DIR": "data"}).exit == 0
