"""In a suite whose tests leave state for each other, a partial run fails exactly when a full one does."""

import random
import subprocess
import sys

import pytest

from tests.projects.opening import judged
from tests.support import seeds

CELLS, FILES = 3, 3
STORE = """\
class Box:
    size = {size}

    def __init__(self, content):
        self.content = content


def put{n}(value):
    global LAST{n}
    LAST{n} = (value + {put}) % 3
    return value


def fill{n}(value):
    if LAZY{n}.content is None:
        LAZY{n}.content = value * {fill} % 3
    return value


def box{n}(value):
    BOXES{n}[:] = [Box(value)]
    return value


def last{n}(_):
    return LAST{n}


def filled{n}(_):
    return LAZY{n}.content


def size{n}(_):
    return [each.size for each in BOXES{n}]


LAST{n}, LAZY{n}, BOXES{n} = 0, type("Lazy", (), {{"content": None}})(), []
"""
CALLS = ("put", "put", "fill", "box", "last", "last", "filled", "size")


class Suite:
    def __init__(self, chance):
        self.chance, self.made = chance, 0
        self.stores = [{"n": n, "size": 1, "put": 0, "fill": 1} for n in range(CELLS)]
        self.files = [[self._test() for _ in range(7)] for _ in range(FILES)]

    def _test(self):
        self.made += 1
        cell, value = self.chance.randrange(CELLS), self.chance.randrange(3)
        return {"name": self.made, "call": f"s{cell}.{self.chance.choice(CALLS)}{cell}({value})"}

    def edit(self):
        chance = self.chance
        tests = chance.choice(self.files)
        at, to = chance.randrange(len(tests)), chance.randrange(len(tests))
        match chance.choice(["code", "code", "add", "add", "move", "delete", "rename", "body"]):
            case "code":
                chance.choice(self.stores)[chance.choice(["size", "put", "fill"])] += chance.choice([1, 3])
            case "add":
                tests.insert(at, self._test())
            case "move":
                tests.insert(to, tests.pop(at))
            case "delete" if tests[1:]:
                del tests[at]
            case "rename":
                tests[at]["name"] = self._test()["name"]
            case _:
                tests[at] = self._test() | {"name": tests[at]["name"]}

    def pin(self, *, only_new):
        """Make tests expect what they get in the suite's order. Returns whether every test then passes."""
        space = {}
        for store in self.stores:
            module = space[f"s{store['n']}"] = type(sys)("store")
            exec(STORE.format(**store), vars(module))
        results = [(test, eval(test["call"], space)) for tests in self.files for test in tests]
        for test, result in results:
            test["expected"] = test.get("expected", result) if only_new else result
        return all(test["expected"] == result for test, result in results)

    def texts(self):
        files = {f"s{store['n']}.py": STORE.format(**store) for store in self.stores}
        for number, tests in enumerate(self.files):
            bodies = (
                f"\n\ndef test_{each['name']}():\n    assert {each['call']} == {each['expected']}\n" for each in tests
            )
            files[f"test_part{number}.py"] = "import s0, s1, s2\n" + "".join(bodies)
        return files | {"pytest.ini": "[pytest]\n", ".gitignore": "__pycache__\n"}


@pytest.mark.parametrize("seed", seeds(2))
def test_partial_runs_agree_with_full_runs(repo, seed):
    suite, skipped = Suite(random.Random(seed)), 0
    suite.pin(only_new=False)
    repo.commit(suite.texts())
    assert judged(repo, only="tests").exit == 0
    for step in range(6):
        for _ in range(2):
            suite.edit()
        passes = suite.pin(only_new=True)
        repo.stage(suite.texts())
        report = judged(repo, staged=True, only="tests")
        assert report.exit == (0 if passes else 1), (step, report["tests"])
        if not passes:
            suite.pin(only_new=False)
            repo.stage(suite.texts())
            report = judged(repo, staged=True, only="tests")
            assert report.exit == 0, (step, report["tests"])
        skipped += report["tests"]["total"] - report["tests"]["selected"]
        repo.commit()
    assert subprocess.run([sys.executable, "-B", "-m", "pytest", "-q"], cwd=repo.root).returncode == 0
    assert skipped
