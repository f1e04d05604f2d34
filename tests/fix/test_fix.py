"""`sc fix`, and the hook that fixes and then judges."""

import json
import os
import random
import subprocess

import pytest
from pytest import param

from bench import fix_trial
from scorecard.checks.format import hunks
from scorecard.engine.fix import fix, set_aside, writer
from scorecard.engine.request import Request
from scorecard.git.repository import Repository, locate
from tests.fix.lent import lend
from tests.harness.trees import token

PROJECT = {
    "pyproject.toml": '[project]\nname = "a"\n[tool.ruff.lint]\nselect = ["F", "I"]\n',
    "analyzer.toml": '[format]\nuse = ["ruff"]\n',
}
FILLER = "".join(f"n{number} = {number}\n" for number in range(9))


def text(repo, path="a.py"):
    return (repo.root / path).read_bytes().decode()


def staged(repo, path="a.py", revision=""):
    return subprocess.check_output(["git", "show", f"{revision}:{path}"], cwd=repo.root).decode()


@pytest.mark.parametrize(
    ("before", "edited", "fixed"),
    [
        param("a  = 1\nb = 2\n", "a  = 1\nb  = 3\n", "a  = 1\nb = 3\n", id="an old line next to it stays"),
        param("import os\n\nos.sep\n", "import os\n\nx = 1\n", "x = 1\n", id="the last use of an import goes"),
        param("import os\n\nx = 1\n", "import os\n\nx = 2\n", "import os\n\nx = 2\n", id="an old finding stays"),
        param(
            f"def f():\n  a = 1\n  return a\n\n\n{FILLER}z  = 1\n",
            f"def f():\n  a = 2\n  return a\n\n\n{FILLER}z  = 1\n",
            f"def f():\n    a = 2\n    return a\n\n\n{FILLER}z  = 1\n",
            id="a block is indented whole",
        ),
        param(
            "import os\nimport re\n\nos, re\nz  = 1\n",
            "import os\nimport re\nimport abc\n\nos, re, abc\nz  = 1\n",
            "import abc\nimport os\nimport re\n\nos, re, abc\nz  = 1\n",
            id="both halves of a moved import",
        ),
        param("\ufeffa = 1\r\n", "\ufeffa = 1\r\né  = 2\r\n", "\ufeffa = 1\r\né = 2\r\n", id="as Windows saves it"),
    ],
)
def test_only_the_change_is_fixed(repo, before, edited, fixed):
    repo.commit(PROJECT | {"a.py": before})
    repo.write({"a.py": edited})
    fix(Request(str(repo.root), diff="HEAD"))
    assert (text(repo), staged(repo)) == (fixed, before)


@pytest.mark.parametrize(
    ("index", "unstaged", "fixed", "work_tree"),
    [
        param("a  = 1\nb = 2\n", "a  = 1\nb  = 3\n", "a = 1\nb = 2\n", "a = 1\nb  = 3\n", id="the next line"),
        param("a  = 1\nb  = 2\n", "a  = 5\nb  = 2\n", "a = 1\nb = 2\n", "a  = 5\nb = 2\n", id="the same line"),
        param("a  = 1\n", "a  = 1\ndef (\n", "a = 1\n", "a = 1\ndef (\n", id="the rest does not parse"),
        param("a = 'x'\n", "a = 'x'\nb = 'y'\n", 'a = "x"\n', "a = \"x\"\nb = 'y'\n", id="more than spacing"),
        param("import os\n\na = 1\n", "import os\n\na = 1\nos.sep\n", "a = 1\n", None, id="the rest needs the import"),
        param("y=2\n", 'T = """\ny=2\n"""\n', "y = 2\n", None, id="the line is now in a string"),
        param("if a:\n  b = 1\n", "if a:\n  b = 1\n  c = 2\n", "if a:\n    b = 1\n", None, id="the rest is indented"),
    ],
)
def test_unstaged_edits_survive(repo, index, unstaged, fixed, work_tree):
    repo.commit(PROJECT)
    repo.stage({"a.py": index})
    repo.write({"a.py": unstaged})
    result = fix(Request(str(repo.root), staged=True))
    assert (staged(repo), text(repo), "a.py" in result.left) == (fixed, work_tree or unstaged, work_tree is None)


def test_it_says_what_it_changed_and_what_remains(repo):
    repo.commit(
        PROJECT | {"analyzer.toml": PROJECT["analyzer.toml"] + '[scope]\nexclude = ["sub/x.py"]\n', "o.py": "o=1\n"}
    )
    repo.write({"sub/a.py": f"import os\nx  = y\nkey = '{token()}'\n", "sub/x.py": "x  = 1\n"})
    (repo.root / "sub/a.py").chmod(0o750)
    preview = repo.sc("fix", "--dry-run")
    assert (preview.returncode, "-x  = y\n" in preview.stdout, token() in preview.stdout) == (0, True, False)
    assert text(repo, "sub/a.py").startswith("import os")

    result = subprocess.run([fix_trial.BIN / "sc", "fix"], cwd=repo.root / "sub", capture_output=True, text=True)
    assert (result.returncode, "  a.py  (ruff check --fix, ruff)" in result.stdout, "F821" in result.stdout) == (
        1,
        True,
        True,
    )
    assert (text(repo, "sub/a.py")[:6], (repo.root / "sub/a.py").stat().st_mode & 0o777) == ("x = y\n", 0o750)
    assert (text(repo, "sub/x.py"), text(repo, "o.py")) == ("x  = 1\n", "o=1\n")
    assert (repo.sc("fix", "o.py").returncode, text(repo, "o.py")) == (0, "o = 1\n")


def test_a_folder_that_is_no_repository_can_be_fixed_whole(tmp_path):
    for name, content in (PROJECT | {"a.py": "a  = 1\n"}).items():
        (tmp_path / name).write_text(content)
    assert [each.path for each in fix(Request(str(tmp_path)), dry_run=True).files] == ["a.py"]
    assert (tmp_path / "a.py").read_text() == "a  = 1\n"
    fix(Request(str(tmp_path)))
    assert (tmp_path / "a.py").read_text() == "a = 1\n"


def test_eslint_and_then_prettier(repo, tmp_path, monkeypatch):
    lend(tmp_path, monkeypatch, "eslint", "prettier")
    manifest = json.dumps({"scripts": {"lint": "eslint . && prettier -c ."}})
    repo.commit(
        {"package.json": manifest, "eslint.config.js": 'module.exports = [{ rules: { "no-var": "error" } }];\n'}
    )
    repo.stage({"a.js": "export function f(){var a=1\nreturn a}\n"})
    fix(Request(str(repo.root), staged=True))
    assert staged(repo, "a.js") == text(repo, "a.js") == "export function f() {\n  let a = 1;\n  return a;\n}\n"


def test_the_hook_starts_eslint_again_only_when_it_has_a_fix(repo, tmp_path, monkeypatch):
    lend(tmp_path, monkeypatch, "eslint", "prettier")
    settings = f'require("fs").appendFileSync("{tmp_path}/starts", "x");\n'
    settings += 'module.exports = [{ rules: { "no-var": "warn", "no-else-return": "error" } }];\n'
    manifest = json.dumps({"scripts": {"lint": "eslint . && prettier -c ."}})
    repo.commit({"package.json": manifest, "eslint.config.js": settings})
    for declares, starts in (("let", 2), ("var", 4)):  # The run that Prettier cancels may have started it too.
        (tmp_path / "starts").write_text("")
        repo.stage({"a.js": f"export function f(){{{declares} a=1\nreturn a}}\n"})
        assert repo.sc("hook", "--fix", "--only", "lint,format").returncode == 0
        assert staged(repo, "a.js") == text(repo, "a.js") == "export function f() {\n  let a = 1;\n  return a;\n}\n"
        assert len((tmp_path / "starts").read_text()) <= starts


def test_the_hook_starts_prettier_again_only_when_it_has_a_fix(repo, tmp_path, monkeypatch):
    lend(tmp_path, monkeypatch, "prettier")
    settings = f'require("fs").appendFileSync("{tmp_path}/starts", "x");\n'
    repo.commit({"package.json": json.dumps({"scripts": {"lint": "prettier -c ."}}), "prettier.config.js": settings})
    for code, gates, starts in (("f(1);\n", "format", 1), ("f( 2 )\n", "format", 3), ("f( 3 )\n", "secrets", 1)):
        (tmp_path / "starts").write_text("")
        repo.stage({"a.js": code})
        assert repo.sc("hook", "--fix", "--only", gates).returncode == 0
        assert staged(repo, "a.js") == text(repo, "a.js") == code.replace("( ", "(").replace(" )", ");")
        assert len((tmp_path / "starts").read_text()) == starts


def test_a_check_that_the_hook_cancels_is_not_reused(repo, tmp_path, monkeypatch):
    lend(tmp_path, monkeypatch, "prettier")
    repo.commit({"package.json": "{}", ".prettierrc": "{}", "a.js": "f( 1 );\n\ng();\n"})
    repo.stage({"a.js": "f( 1 );\n\ng();\nh();\n"})
    result = repo.sc("hook", "--fix", "--only", "format")
    assert (result.returncode, "advisory" in result.stdout, repo.git("diff")) == (0, False, "")


def test_sarif_carries_eslints_edits(repo, tmp_path, monkeypatch):
    lend(tmp_path, monkeypatch, "eslint")
    repo.commit({"package.json": "{}", "eslint.config.js": 'module.exports = [{ rules: { "prefer-const": 2 } }];\n'})
    repo.stage({"a.js": "\ufeff// a\r\n/* \U0001f600 */ let a = 1;\r\n"})
    result = repo.sc("analyze", "--staged", "--only", "lint", "--format", "sarif")
    [found] = json.loads(result.stdout)["runs"][0]["results"]
    [edit] = found["fixes"][0]["artifactChanges"][0]["replacements"]
    assert (*edit["deletedRegion"].values(), edit["insertedContent"]["text"]) == (2, 9, 2, 19, "const a = 1;")


SLOW_TOOL = '[[tools]]\nname = "t"\nrun = "true"\npaths = ["*.txt"]\nfix = """echo fixed > {{files}}; {}"""\n'


def test_a_file_that_is_saved_meanwhile_is_left_alone(repo):
    repo.commit({"analyzer.toml": SLOW_TOOL.format(f"echo saved > '{repo.root}/a.txt'")})
    repo.stage({"a.txt": "staged\n"})
    result = repo.sc("fix", "--staged")
    assert (staged(repo, "a.txt"), text(repo, "a.txt"), "saved meanwhile" in result.stdout) == (
        "fixed\n",
        "saved\n",
        True,
    )


def test_a_file_that_is_staged_meanwhile_is_left_alone(repo):
    repo.commit({"analyzer.toml": SLOW_TOOL.format(f"cd '{repo.root}'; echo again > a.txt; git add a.txt")})
    repo.stage({"a.txt": "staged\n"})
    assert (repo.sc("fix", "--staged").returncode, staged(repo, "a.txt"), text(repo, "a.txt")) == (
        1,
        "again\n",
        "again\n",
    )


@pytest.mark.parametrize("command", [": > a.txt", "rm a.txt", "kill -9 $$"])
def test_a_fixer_that_breaks_down_loses_nothing(repo, command):
    repo.commit({"analyzer.toml": SLOW_TOOL.format(command)})
    repo.stage({"a.txt": "mine\n"})
    repo.sc("fix", "--staged")
    assert staged(repo, "a.txt") == text(repo, "a.txt") == "mine\n"


def test_a_file_with_conflict_marks_is_left_alone(repo):
    repo.commit({"analyzer.toml": SLOW_TOOL.format("true")})
    repo.write({"a.txt": (marked := f"{'<' * 7} HEAD\nmine\n{'=' * 7}\ntheirs\n{'>' * 7} topic\n")})
    assert (list(fix(Request(str(repo.root), diff="HEAD")).left), text(repo, "a.txt")) == (["a.txt"], marked)


def test_no_link_and_no_read_only_file_is_written(repo, tmp_path):
    repo.commit(PROJECT)
    repo.stage({"a.py": "a  = 1\n", "b.py": "a  = 1\n"})
    (repo.root / "a.py").replace(tmp_path / "outside.py")
    (repo.root / "a.py").symlink_to(tmp_path / "outside.py")
    (repo.root / "b.py").chmod(0o444)
    fix(Request(str(repo.root), staged=True))
    assert (staged(repo), text(repo), text(repo, "b.py")) == ("a = 1\n", "a  = 1\n", "a  = 1\n")


def test_a_locked_index_is_explained(repo):
    repo.commit({"a.py": "a\n"})
    (repo.root / ".git/index.lock").touch()
    repository = Repository(locate(repo.root))
    fixes = {"a.py": writer.Staged(0o100644, repo.git("rev-parse", ":a.py"), writer.store(repository, b"b\n"))}
    with pytest.raises(writer.ScError, match="could not be staged"):
        writer.replace_staged(repository, fixes)


HOOK = "{id: sc, name: sc, language: system, pass_filenames: false, entry: 'sc hook --fix --only format,lint'}"
MANAGERS = {
    "pre-commit": {".pre-commit-config.yaml": f"repos: [{{repo: local, hooks: [{HOOK}]}}]\n"},
    "lefthook": {"lefthook.yml": "pre-commit:\n  jobs:\n    - run: sc hook --fix --only format,lint\n"},
}


@pytest.mark.parametrize("manager", ["pre-commit", "prek", "lefthook"])
def test_the_hook_commits_at_the_first_try_and_keeps_unstaged_edits(repo, tmp_path, monkeypatch, manager):
    def commit(*flags):
        return subprocess.run(["git", "commit", "-m", "Edit", *flags], cwd=repo.root, capture_output=True, text=True)

    lend(tmp_path, monkeypatch, "lefthook")
    repo.commit(PROJECT | MANAGERS.get(manager, MANAGERS["pre-commit"]) | {"a.py": f"a = 1\n{FILLER}z = 1\n"})
    subprocess.run([manager, "install"], cwd=repo.root, check=True, capture_output=True)

    repo.stage({"a.py": f"a  = 2\n{FILLER}z = 1\n"})
    repo.write({"a.py": f"a  = 2\n{FILLER}z  = 2\n"})
    assert commit().returncode == 0
    assert (staged(repo, revision="HEAD"), text(repo)) == (f"a = 2\n{FILLER}z = 1\n", f"a = 2\n{FILLER}z  = 2\n")

    assert (commit("a.py").returncode, repo.git("status", "--short"), text(repo)) == (0, "", f"a = 2\n{FILLER}z = 2\n")

    # The manager could not put these edits back on a fixed line, had its patch not been written anew.
    for index, unstaged, work_tree in [
        (f"a  = 3\n{FILLER}", f"a  = 4\n{FILLER}", f"a  = 4\n{FILLER}"),
        (f"a  = 5\n{FILLER}", f"a  = 5\nb  = 6\n{FILLER}", f"a = 5\nb  = 6\n{FILLER}"),
        (f"a  = 7\n{FILLER}", f"a = 7\n{FILLER}", f"a = 7\n{FILLER}"),
    ]:
        repo.stage({"a.py": index})
        repo.write({"a.py": unstaged})
        assert commit().returncode == 0
        assert (staged(repo, revision="HEAD"), text(repo)) == (index.replace("  ", " "), work_tree)


def test_a_merge_is_judged_and_not_fixed(repo):
    repo.commit(PROJECT)
    repo.stage({"a.py": "a  = 1\n"})
    result = repo.sc("hook", "--fix", "--only", "format", env={f"GITHEAD_{repo.git('rev-parse', 'HEAD')}": "topic"})
    assert (result.returncode, staged(repo)) == (1, "a  = 1\n")


def random_text(chance):
    return b"".join(chance.choices([b"a\n", b"b\r\n", b"\n", b"\\\n", b"-- x\n", b"c"], k=chance.randrange(14)))


def test_hunks_give_the_new_text():
    chance = random.Random(1)
    for old, new in ((random_text(chance), random_text(chance)) for _ in range(500)):
        assert hunks.applied(old, hunks.between(old, new)) == new


@pytest.mark.parametrize("context", ["-U0", "-U3"])
def test_a_managers_patch_gives_the_users_files_before_and_after_a_fix(repo, tmp_path, context):
    chance, names = random.Random(2), [f"f{number}" for number in range(30)] + ['é "x"', "a/f1"]
    old, new, fixed = ({name: b"%d\n" % chance.randrange(2) + random_text(chance) for name in names} for _ in range(3))
    new |= {"f1": fixed["f1"], "f2": None, "f3": b""}
    repo.commit(old)
    repo.write(new)
    patch = tmp_path / "patch"
    patch.write_bytes(subprocess.check_output(["git", "diff", context], cwd=repo.root))
    parts, repository = list(set_aside.parse(patch, is_own=True)), Repository(locate(repo.root))
    rebased = []
    for name in names:
        [part] = [part for part in parts if part.is_for(name, repository.head_tree.entry(name)[1])]
        assert part.restored(old[name]) == (new[name] or b"") and part.is_understood(repository, old[name])
        assert not part._replace(quoted=part.quoted[1:]).is_understood(repository, old[name])
        rebased.append(part.rebased(repository, old[name], fixed[name], None))
    set_aside.rewrite(rebased)
    repo.write(fixed)
    repo.git("apply", "--whitespace=nowarn", str(patch))
    assert {name: (repo.root / name).read_bytes() if (repo.root / name).exists() else None for name in names} == new


def test_a_patch_whose_blank_lines_have_no_space_is_read_whole(repo, tmp_path, monkeypatch):
    def lines(first, last):
        return f"a = {first}\nb = 1\nc = 1\n\n{FILLER}{last}\n"

    lend(tmp_path, monkeypatch)
    repo.commit(PROJECT | MANAGERS["pre-commit"] | {"a.py": lines(1, "z = 1")})
    repo.git("config", "diff.suppressBlankEmpty", "true")
    subprocess.run(["pre-commit", "install"], cwd=repo.root, check=True, capture_output=True)
    repo.stage({"a.py": lines(1, "z  = 2")})
    repo.write({"a.py": lines(2, "z  = 3")})
    subprocess.run(["git", "commit", "-m", "Edit"], cwd=repo.root, capture_output=True)
    assert (staged(repo, revision="HEAD"), text(repo)) == (lines(1, "z = 2"), lines(2, "z  = 3"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the trial forks")
def test_random_partial_staging_and_kills_lose_no_byte(tmp_path):
    tally = fix_trial.trial(tmp_path, seed=1, runs=20)
    assert all(
        tally[name] for name in ("kill", "save", "commit -a", "commit PATH", "files fixed", "unstaged lines kept")
    )
