"""What counts as changed, in each state that git can be in."""

import os
import subprocess

import pytest

from scorecard.base.errors import ScError
from scorecard.engine.request import Request, open_change
from scorecard.git.cli import GitCli
from scorecard.git.libgit import Libgit
from scorecard.git.repository import locate
from tests.support import Repo

FILES = {"a.txt": "a\n", "b.txt": "b\n", "dir/c.txt": "c\n", "other/d.txt": "d\n"}


@pytest.fixture(autouse=True)
def own_variables(monkeypatch):
    """`locate` rewrites git's variables; have them put back."""
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)


def shell(repo, script):
    subprocess.run(["sh", "-ec", script], cwd=repo.root, check=True, capture_output=True)


def staged(repo):
    return open_change(Request(path=str(repo.root), staged=True))


def edited(repo):
    return open_change(Request(path=str(repo.root), diff="HEAD"))


@pytest.mark.parametrize(
    ("script", "in_index", "in_work_tree"),
    [
        pytest.param("echo x > a.txt", [], ["a.txt"], id="unstaged"),
        pytest.param("echo x > a.txt; git add a.txt; echo a > a.txt", ["a.txt"], [], id="staged, then undone"),
        pytest.param("mkdir -p n/m; echo x > n/m/e.txt", [], ["n/m/e.txt"], id="untracked folder"),
        pytest.param("echo x > e.txt; git add -N e.txt", [], ["e.txt"], id="intent to add"),
        pytest.param(": > e.txt; git add e.txt", ["e.txt"], ["e.txt"], id="empty file"),
        pytest.param("git rm -q a.txt", ["a.txt"], ["a.txt"], id="deleted"),
        pytest.param("chmod +x a.txt; git add a.txt", ["a.txt"], ["a.txt"], id="mode"),
        pytest.param("ln -sf b.txt a.txt; git add a.txt", ["a.txt"], ["a.txt"], id="file becomes link"),
        pytest.param("rm a.txt; mkdir a.txt; echo x > a.txt/e", [], ["a.txt", "a.txt/e"], id="file becomes folder"),
        pytest.param("echo x > a.txt; git add .; git update-index --split-index", ["a.txt"], ["a.txt"], id="split"),
        pytest.param("echo x > a.txt; git add .; git update-index --index-version 4", ["a.txt"], ["a.txt"], id="v4"),
        pytest.param("git sparse-checkout set dir", [], [], id="sparse checkout"),
        pytest.param("git sparse-checkout set --sparse-index dir; echo x > a.txt", [], ["a.txt"], id="sparse index"),
        pytest.param("git update-index --assume-unchanged a.txt; echo x > a.txt", [], ["a.txt"], id="assume unchanged"),
        pytest.param("git update-index --skip-worktree a.txt; echo x > a.txt", [], ["a.txt"], id="skip worktree"),
        pytest.param("git config core.autocrlf true; rm a.txt; git checkout -q .", [], [], id="autocrlf"),
        pytest.param("mkdir __pycache__ .sc; echo x > __pycache__/a.pyc; echo x > .sc/x", [], [], id="tool output"),
        pytest.param(
            "git config filter.up.clean 'tr A-Z a-z'; git config filter.up.smudge 'tr a-z A-Z';"
            "echo 'a.txt filter=up' > .git/info/attributes; rm a.txt; git checkout -q .; touch -t 203001010000 a.txt",
            [],
            [],
            id="clean filter",
        ),
    ],
)
def test_changed_paths(repo, script, in_index, in_work_tree):
    repo.commit(FILES)
    shell(repo, script)
    assert (staged(repo).paths, edited(repo).paths) == (in_index, in_work_tree)


def test_both_backends_read_the_same(repo):
    first = repo.commit(FILES | {".gitignore": "*.log\nbuild/\n"})
    shell(repo, "git mv a.txt z.txt; echo x >> b.txt; git commit -qam second")
    blob = repo.git("rev-parse", "HEAD:b.txt").strip()
    repo.write({"dir/c.txt": "x", "new/f.txt": "x", "new/x.log": "x", "new/sub/y": "x", "build/deep/x": "x"})
    location = locate(repo.root)
    one, other = Libgit(location), GitCli(location)
    head = one.resolve("HEAD")
    for question in (
        lambda git: (git.resolve("main"), git.parents(head), git.merge_base(first, head), git.commits(first, head)),
        lambda git: (git.differences(None, head), git.differences(first, head), git.blob(blob)),
        lambda git: (git.ignores("new/x.log"), git.ignores("build/deep/x"), git.ignores("new/f.txt")),
    ):
        assert question(one) == question(other)
    other.close()


def test_odd_names(repo):
    names = sorted(["-x", "new\nline", 'quo"te', "é 🙂", os.fsdecode(b"caf\xe9")])
    repo.commit(FILES)
    repo.write(dict.fromkeys(names, "x"))
    assert edited(repo).paths == names
    repo.git("add", "-A")
    assert staged(repo).paths == names
    assert repo.analyze("--staged", "--only", "secrets").exit == 0


def test_sha256_repository(tmp_path):
    repo = Repo(tmp_path / "r", "--object-format=sha256")
    repo.commit(FILES)
    repo.stage({"a.txt": "x"})
    change = staged(repo)
    assert (change.paths, change.head.tree.read("a.txt")) == (["a.txt"], b"x")


def test_first_commit(repo):
    repo.stage(FILES)
    assert staged(repo).paths == sorted(FILES)


def test_the_index_of_a_commit_in_progress_is_found_from_a_subfolder(repo, monkeypatch):
    repo.commit(FILES)
    shell(repo, "cp .git/index .git/next; echo x > dir/c.txt; GIT_INDEX_FILE=.git/next git add dir")
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/next")
    monkeypatch.chdir(repo.root / "dir")
    change = open_change(Request(staged=True))
    assert (change.prefix, change.paths) == ("dir/", ["dir/c.txt"])


def test_linked_work_tree_and_separate_git_dir(repo, tmp_path, monkeypatch):
    repo.commit(FILES)
    shell(repo, "git worktree add -q ../linked; cd ../linked; echo x > a.txt; git add a.txt")
    assert open_change(Request(path=str(tmp_path / "linked"), staged=True)).paths == ["a.txt"]
    shell(repo, "echo x > b.txt; git add b.txt; mv .git ../bare")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "bare"))
    monkeypatch.setenv("GIT_WORK_TREE", str(repo.root))
    assert staged(repo).paths == ["b.txt"]


def test_submodule_is_a_path_with_no_content(repo, tmp_path):
    Repo(tmp_path / "library").commit(FILES)
    repo.commit(FILES)
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(tmp_path / "library"), "library")
    repo.write({"untracked": "x"})
    change = staged(repo)
    assert change.paths == [".gitmodules", "library"]
    assert (change.head.checkout() / "library/a.txt").read_text() == "a\n"
    change.close()


def test_conflict_is_refused_and_a_resolved_merge_has_two_bases(repo):
    repo.commit(FILES)
    shell(repo, "git switch -qc t; echo t > a.txt; git commit -qam t; git switch -q main; echo m > a.txt")
    shell(repo, "git commit -qam m; git merge t || true")
    with pytest.raises(ScError, match="unresolved merge conflict"):
        staged(repo)
    repo.stage({"a.txt": "both\n"})
    assert [base.tree.read("a.txt") for base in staged(repo).bases] == [b"m\n", b"t\n"]


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none", "--filter=tree:0"])
def test_partial_clones(repo, tmp_path, option):
    repo.commit(FILES)
    repo.commit({"a.txt": "x"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", option, repo.root.as_uri(), str(tmp_path / "clone"))
    request = Request(path=str(tmp_path / "clone"), diff="")
    if option == "--depth=1":
        with pytest.raises(ScError, match="no earlier commit"):
            open_change(request)
    else:
        change = open_change(request)
        assert (change.paths, change.bases[0].tree.read("a.txt")) == (["a.txt"], b"a\n")


def test_a_file_that_is_moved_and_reformatted_is_a_rename(repo):
    calls = [f"check({number}, 'name {number}', other)" for number in range(9)]
    repo.commit({"old.py": "\n".join(calls)})
    repo.stage({"old.py": None, "new.py": "\n".join(calls).replace("'", '"').replace(", ", ",\n    ")})
    change = staged(repo)
    assert change.origin("new.py", change.bases[0].tree) == "old.py"


def test_renames_are_followed_to_an_untracked_edited_file(repo):
    text = "".join(f"line {number}\n" for number in range(10))
    repo.commit({"old.txt": text, "gone.txt": "unrelated\n"})
    repo.write({"old.txt": None, "gone.txt": None, "new.txt": text + "more\n", "fresh.txt": "other\n"})
    change = edited(repo)
    assert [change.origin(path, change.bases[0].tree) for path in ("new.txt", "fresh.txt")] == ["old.txt", None]


def test_a_plain_folder_follows_its_ignore_files(tmp_path):
    files = {".gitignore": "*.log\n", "a.log": "", "dir/.gitignore": "!keep.log\n", "dir/keep.log": "", ".venv/x": ""}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert sorted(open_change(Request(path=str(tmp_path))).head.tree) == [
        ".gitignore",
        "dir/.gitignore",
        "dir/keep.log",
    ]
