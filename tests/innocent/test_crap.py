"""CRAP blocks a new risky function, or more untested code in an old one, and nothing else."""

import pytest

from scorecard.base.model import Function
from scorecard.checks import crap
from scorecard.packs.node import complexity
from tests.gate.shop import PYPROJECT, SHOP, branchy
from tests.projects.opening import judged
from tests.weakening.changes import job_for

GRADE, TEST = "src/shop/grade.py", "tests/test_grade.py"
API = "from shop.grade import grade\n\n\ndef show(n, graded=True):\n    return grade(n) if graded else n\n"
RISKY = branchy("grade", 12)  # A test of 0 and 1 reaches four of its 25 statements.


def calls(numbers):
    return f"from shop.api import show\n\n\ndef test_show():\n    assert [show(n) for n in {numbers}] == {numbers}\n"


def before_first(text, statement):
    return text.replace("    if n == 0:", f"    {statement}\n    if n == 0:", 1)


def verdicts(report):
    rows = [row for row in report["findings"] if row["rule"] == "crap.over_threshold"]
    return ["warning" if row.get("advisory") else row["status"] for row in rows]


@pytest.fixture
def shop(repo):
    repo.commit(SHOP | {GRADE: RISKY, "src/shop/api.py": API, TEST: calls([0, 1])})
    return repo


def test_an_old_risky_function(shop):
    assert judged(shop).exit == 1
    one_line = RISKY.replace(":\n        return", ": return")
    cases = {
        "a tested branch": ({GRADE: before_first(RISKY, "n = n or 0")}, ["warning"]),
        "an edit of an untested statement": ({GRADE: RISKY.replace("return 7", "return n")}, ["existing"]),
        "renamed and edited": (
            {GRADE: RISKY.replace("grade", "mark").replace("-1", "-2") + "\n\ngrade = mark\n"},
            ["existing"],
        ),
        "lines are joined": ({GRADE: one_line}, ["existing"]),
        "an untested statement": ({GRADE: RISKY.replace("    return -1", "    print(n)\n    return -1")}, ["new"]),
        "an untested condition": ({GRADE: RISKY.replace("n == 7", "n == 7 or n == 70")}, ["new"]),
        "its caller passes it by": ({"src/shop/api.py": API.replace("True", "False")}, ["new"]),
        "its test has fewer rows": ({TEST: calls([0])}, ["new"]),
        "its test file is ignored": ({"tests/conftest.py": 'collect_ignore = ["test_grade.py"]\n'}, ["new"]),
        "a waiver": ({GRADE: "# sc:allow a table\n" + RISKY.replace("n == 7", "n == 7 or n == 70")}, []),
        "a waiver with no reason": ({GRADE: "# sc:allow\n" + RISKY.replace("n == 7", "n == 7 or n == 70")}, ["new"]),
    }
    found = {}
    for name, (change, _) in cases.items():
        shop.stage(change)
        report = judged(shop, staged=True, only="crap")
        found[name] = verdicts(report)
        assert report.exit == ("new" in found[name]), name
        shop.git("reset", "-q", "--hard")
    assert found == {name: expected for name, (_, expected) in cases.items()}


def test_with_no_cache_an_edit_elsewhere_is_followed_and_the_lines_are_named(shop):
    shop.stage({TEST: calls([0])})
    (finding,) = judged(shop, staged=True, only="crap").new
    assert finding["evidence"]["newly_untested"] == [4, 5]
    assert "lines 4-5" in finding["suggested_action"]


def test_one_commit_s_coverage_is_the_next_one_s_base(shop):
    judged(shop)
    for number in range(2):
        shop.stage({GRADE: RISKY.replace("return 0", f"return 0 * {number}")})
        report = judged(shop, staged=True, only="crap")
        assert (report.exit, len(report["runs"])) == (0, 1)
        shop.commit()


def test_splitting_lines_and_removing_a_pragma(repo):
    one_line = branchy("grade", 14).replace(":\n        return", ": return")
    hidden = branchy("other", 8).replace("(n):", "(n):  # pragma: no cover")
    test = "from shop.grade import grade\n\n\ndef test_grade():\n    assert grade(99) == -1\n"
    repo.commit(SHOP | {GRADE: one_line, "src/shop/other.py": hidden, TEST: test})
    repo.stage({GRADE: branchy("grade", 14)})
    assert verdicts(judged(repo, staged=True, only="crap")) == ["existing"]
    repo.stage({"src/shop/other.py": branchy("other", 8)})
    assert verdicts(judged(repo, staged=True, only="crap")) == ["existing", "new"]


def test_what_the_coverage_settings_leave_out_is_not_scored(repo):
    settings = '[tool.coverage.run]\nsource = ["shop"]\nomit = ["*/legacy/*"]\n'
    repo.commit(SHOP | {"pyproject.toml": PYPROJECT + settings})
    paths = "tools/release.py", "src/shop/legacy/old.py", "src/shop/fresh.py"
    repo.stage(dict.fromkeys(paths, RISKY))
    assert [row["file"] for row in judged(repo, staged=True, only="crap").new] == ["src/shop/fresh.py"]


@pytest.mark.parametrize(
    ("settings", "scored"), [("", []), ('[tool.coverage.run]\nsource = ["shop", "scripts"]\n', ["scripts/release.py"])]
)
def test_a_script_counts_when_a_test_loads_it_or_the_settings_name_it(repo, settings, scored):
    repo.commit(SHOP | {"pyproject.toml": PYPROJECT + settings})
    paths = "benchmark.py", "scripts/release.py", "scripts/tested.py", "src/shop/scripts/fresh.py"
    test = "import runpy\n\n\ndef test_script():\n    runpy.run_path('scripts/tested.py')\n"
    repo.stage(dict.fromkeys(paths, RISKY) | {TEST: test})
    assert [row["file"] for row in judged(repo, staged=True, only="crap").new] == [*scored, *paths[2:]]


def test_a_statement_counts_once_however_it_is_laid_out():
    def coverage(text):
        (function,) = complexity.functions(job_for({}, {"a.js": text}), "a.js")
        untested = text[: text.index("throw")].count("\n") + 1, text[: text.index("return")].count("\n")
        return crap.score(function, {line: not untested[0] <= line <= untested[1] for line in range(99)}).coverage

    tight = "function f(a) {\n  if (a)\n    throw E(1, 2);\n  return g(a, 1);\n}\n"
    loose = "function f(a) {\n  if (a) {\n    throw E(\n      1,\n      2,\n    );\n  }\n  return g(a,\n 1);\n}\n"
    assert coverage(tight) == coverage(loose) == 2 / 3
    assert crap.score(Function("a", "f", 1, 3, 1, frozenset({2, 3})), {2: True, 3: False}).coverage == 0.5


def test_a_function_that_is_gone_excuses_one_that_is_like_it(repo):
    unrelated = "def grade(words):\n" + "".join(
        f"    while words.{name}():\n        words.pop()\n" for name in "abcdefgh"
    )
    repo.commit(SHOP | {GRADE: RISKY})
    repo.stage({GRADE: "\n\n".join(RISKY.replace("grade", name) for name in ("one", "two"))})
    assert verdicts(judged(repo, staged=True, only="crap")) == ["existing", "new"]
    repo.stage({GRADE: "", "src/shop/words.py": unrelated})
    assert verdicts(judged(repo, staged=True, only="crap")) == ["new"]


def test_a_snapshot_from_a_day_with_more_tests_fails_nothing(repo):
    skipped = "import os\n\nimport pytest\n\npytestmark = pytest.mark.skipif(not os.path.exists('db'), reason='down')\n"
    repo.commit(
        SHOP
        | {GRADE: RISKY, "src/shop/api.py": API, TEST: skipped + calls([*range(12)]), ".gitignore": "db\n__pycache__\n"}
    )
    repo.write({"db": ""})
    assert judged(repo, only="crap").exit == 0
    repo.write({"db": None})
    repo.stage({GRADE: RISKY.replace("-1", "-2")})
    assert verdicts(judged(repo, staged=True, only="crap")) == ["existing"]


def test_a_second_try_of_a_change_does_not_run_the_bases_tests_again(shop):
    def starts(statement):
        shop.stage({GRADE: before_first(RISKY, statement)})
        report = judged(shop, staged=True, only="tests,crap")
        return sum(run["engine"] == "tests" for run in report["runs"])

    assert starts("n = n + 0") == 2
    assert starts("n = n * 1") == 1
