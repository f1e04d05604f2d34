"""When tools run in the user's own folder, and what a failure says when they could not."""

from contextlib import closing

import pytest

from scorecard.engine.request import Request, open_change
from scorecard.secrets import local
from tests.gate.shop import SHOP

PLAIN = "def total(prices):  # TODO: see the notes on rounding\n    return sum(prices)\n"


def name_no_file(monkeypatch):
    """A file that a variable or an env file names can matter."""
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    monkeypatch.setattr(local, "_texts", [])


@pytest.mark.parametrize(
    ("code", "untracked", "in_place"),
    [
        (PLAIN, "notes.txt", True),
        (PLAIN, "TODO", True),
        (PLAIN, "scratch/plan (1).md", True),
        (PLAIN, ".idea/workspace.xml", True),
        (PLAIN, "node_modules/.package-lock.json", True),
        ("open('requirements.txt')", "notes.txt", True),
        ("list(tmp_path.iterdir())", "notes.txt", True),
        ("logger().log(ast.walk(tree))", "debug.log", True),
        (PLAIN, "helper.py", False),
        (PLAIN, "conftest.py", False),
        (PLAIN, "pytest.ini", False),
        (PLAIN, ".eslintrc.json", False),
        (PLAIN, "test_guide.txt", False),
        (PLAIN, "requirements-dev.txt", False),
        (PLAIN, "src/sample.txt", False),
        (PLAIN, "templates/mail.txt", False),
        (PLAIN, "scratch/test_idea.py", False),
        ("open('rates.csv')", "rates.csv", False),
        ("open('Rates' + suffix)", "rates.csv", False),
        ("open(f'{language}_words.txt')", "en_words.txt", False),
        ("open('%s.txt' % name)", "en.txt", False),
        ("open('größe' + suffix)", "größe.txt", False),
        ("run('cat *.txt')", "notes.txt", False),
        ("serve('scratch')", "scratch/a.png", False),
        ("shutil.copytree('.', tmp_path / 'p')", "notes.txt", False),
        (PLAIN, "fixtures/node_modules/a/index.js", False),
        ("os.listdir(ROOT)", "notes.txt", False),
        ("ROOT.glob('n*')", "notes.txt", False),
    ],
)
def test_only_a_note_that_nothing_can_read_leaves_the_run_in_place(repo, monkeypatch, code, untracked, in_place):
    name_no_file(monkeypatch)
    repo.stage({"src/a.py": code})
    repo.write({untracked: "x"})
    with closing(open_change(Request(path=str(repo.root), staged=True))) as change:
        assert (change.head.checkout() == repo.root) == in_place
        assert (change.head.checkout() / untracked).exists() == in_place


@pytest.mark.parametrize(
    "script",
    [
        "ln -s notes.txt settings; git add settings",
        "echo 'for f in *; do :; done' > test.sh; git add test.sh",
        "echo '[commands]' > analyzer.toml; git add analyzer.toml",
        "git init -q vendored; echo 1 > vendored/m.py",
        "echo 2 > a.md",
        "rm a.md",
        "echo NOTES=notes.txt > .env; echo .env >> .git/info/exclude",
        "echo '* -diff' > .gitattributes; echo notes.txt > a.json; git add .gitattributes a.json",
        "git config core.fileMode false; echo '#!/bin/sh' > run; chmod +x run; git add run",
        "echo 'import unused' > a.py; git add a.py",
        "mkdir out; echo to=out/r.json > a.ini; git add a.ini",
    ],
)
def test_other_states_that_need_a_copy(repo, monkeypatch, script):
    name_no_file(monkeypatch)
    repo.commit({"a.md": "1"})
    repo.write({"notes.txt": "x"})
    (repo.root / "unused").mkdir()
    assert not open_change(Request(path=str(repo.root), staged=True)).head.is_copy
    repo.git("-c", f"alias.run=!{script}", "run")
    with closing(open_change(Request(path=str(repo.root), staged=True))) as change:
        change.note_env_files()
        assert change.head.checkout() != repo.root and not (change.head.checkout() / "out").exists()


@pytest.mark.parametrize(
    ("test", "forgotten", "named"),
    [
        ("import shop.tax\ndef test(): pass", {"src/shop/tax.py": ""}, "src/shop/tax.py`"),
        ("import os\ndef test(): assert os.listdir('tests/cases')", {"tests/cases/a b": ""}, "'tests/cases/a b'"),
    ],
)
def test_a_forgotten_file_fails_the_commit_and_the_remedy_is_git_add(repo, test, forgotten, named):
    repo.commit(SHOP)
    repo.stage({"tests/test_new.py": test})
    repo.write(forgotten | {"zebra.txt": ""})
    done = repo.sc("analyze", "--staged", "--only", "tests", "--format", "pretty")
    assert done.returncode == 1
    assert f"git add {named}" in " ".join(done.stdout.split())


LISTING = {"src/shop/tools.py": "import os\ndef names(folder):\n    return os.listdir(folder)  # See 'notes'.\n"}
WHERE = "import os\ndef test_where():\n    assert os.path.exists('.git/hooks/mark') == {}\n"


def test_a_record_lets_a_run_stay_beside_a_note_until_a_test_sees_it(repo):
    repo.commit(SHOP | LISTING)
    repo.write({"notes.txt": "x", ".git/hooks/mark": ""})
    for in_place in (False, True):  # The first run has no record.
        repo.stage({"tests/test_where.py": WHERE.format(in_place)})
        assert repo.analyze("--staged", "--only", "tests").exit == 0
    needs_it = "from shop import tools\ndef test_new():\n    assert any('otes' in name for name in tools.names('.'))\n"
    repo.git("rm", "-qf", "tests/test_where.py")
    repo.stage({"tests/test_new.py": needs_it})
    done = repo.sc("analyze", "--staged", "--only", "tests", "--format", "pretty")
    assert done.returncode == 1
    assert "git add notes.txt" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("code", "untracked"),
    [
        ("open('out/r.json', 'w')", "out/"),
        ("import old", "old/__pycache__/a.pyc"),
        ("open('tmp/r.json', 'w')", "tmp/a.log"),
        ("//go:embed notes", "notes/a.md"),
        ("//go:embed *", "a.md"),
        ("numpy.loadtxt('rates.csv')", "rates.csv"),
    ],
)
def test_what_no_record_shows_still_needs_a_copy(repo, monkeypatch, code, untracked):
    name_no_file(monkeypatch)
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")  # As under `git --literal-pathspecs commit`.
    repo.stage({"a.py": code})
    (repo.root / untracked).mkdir() if untracked.endswith("/") else repo.write({untracked: "x"})
    with closing(open_change(Request(path=str(repo.root), staged=True))) as change:
        change.head.are_notes_used = lambda: False
        assert change.head.is_copy


def test_a_test_that_needs_a_folder_inside_an_empty_one_fails(repo):
    repo.commit(SHOP)
    assert repo.analyze("--only", "tests").exit == 0
    repo.stage({"tests/test_top.py": "import os\ndef test_top():\n    assert os.path.isdir('ou' + 't/deep')\n"})
    (repo.root / "out/deep").mkdir(parents=True)
    assert repo.analyze("--staged", "--only", "tests").failed_gates == ["tests"]


def test_a_test_that_fails_only_beside_a_note_passes(repo):
    repo.commit(SHOP | {"tests/test_top.py": "import os\ndef test_top():\n    assert os\n"})
    assert repo.analyze("--only", "tests").exit == 0
    repo.stage({"tests/test_top.py": "import os\ndef test_top():\n    assert max(os.listdir('.'))[0] != 'z'\n"})
    repo.write({"zebra.txt": ""})
    assert repo.analyze("--staged", "--only", "tests").exit == 0


def test_a_note_that_only_the_record_shows_to_be_read_fails_every_commit(repo):
    test = "def test_top():\n    assert open(bytes.fromhex('{}')).read() != {}\n"
    repo.commit(SHOP)
    repo.write({"zebra.txt": ""})
    for number in range(2):
        repo.stage({"tests/test_top.py": test.format(b"zebra.txt".hex(), number)})
        assert repo.analyze("--staged", "--only", "tests").exit == 1


def test_a_submodule_at_another_revision_needs_a_copy_though_git_is_told_to_ignore_it(repo):
    repo.commit({"a": ""})
    script = "git init -q lib; cd lib; git commit -qm1 --allow-empty; git -C .. add lib; git commit -qm2 --allow-empty"
    repo.git("-c", f"alias.run=!{script}", "run")
    repo.git("config", "diff.ignoreSubmodules", "all")
    repo.stage({".gitmodules": '[submodule "lib"]\npath = lib\nurl = ./lib\nignore = all\n'})
    with closing(open_change(Request(path=str(repo.root), staged=True))) as change:
        assert (change.head.uncommitted, change.head.is_copy) == (["lib"], True)
