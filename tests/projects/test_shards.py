"""`--shard` and `sc merge` give the report of one run."""

import json
import random
import shutil

import pytest

from scorecard.base.errors import ScError
from scorecard.engine.merge import merge
from scorecard.engine.shards import _balanced
from tests.projects.opening import judged
from tests.support import Repo


def branches(name, count):
    return (
        f"def {name}(n):\n"
        + "".join(f"    if n == {n}:\n        return {n}\n" for n in range(count))
        + "    return -1\n\n\n"
    )


def calls(numbers):
    return f"from calc import shared\n\n\ndef test_it():\n    assert [shared(n) for n in {numbers}] == {numbers}\n"


# No one test file covers enough of `shared`, and nothing covers `bare`.
FILES = {
    "py/pyproject.toml": '[project]\nname = "calc"\n',
    "py/calc.py": branches("shared", 16) + branches("bare", 6),
    "py/test_low.py": calls([0, 1, 2, 3, 4]),
    "py/test_high.py": calls([11, 12, 13, 14, 15]),
    "site/index.html": "<p><b>",
}
SAME = (
    "verdict",
    "analysis",
    "pack",
    "gates",
    "findings",
    "scores",
    "metrics",
    "crap",
    "engines_run",
    "fail_on",
    "scope",
)


def sharded(repo, tmp_path, count, *flags):
    """Each shard runs in a clone of its own, as on another machine."""
    names = []
    for index in range(1, count + 1):
        clone = Repo(shutil.copytree(repo.root, tmp_path / f"machine{index}", ignore=shutil.ignore_patterns(".sc")))
        names.append(tmp_path / f"{index}.json")
        clone.sc("analyze", *flags, "--shard", f"{index}/{count}", "--out", names[-1])
    return names


@pytest.mark.parametrize(
    ("change", "flags", "crap"),
    [
        ({"py/test_bad.py": "def test_bad():\n    assert 0\n"}, (), [("bare", None)]),
        ({"py/test_high.py": calls([11])}, ("--diff",), [("shared", "new")]),
    ],
)
def test_merged_shards_equal_one_run(repo, tmp_path, change, flags, crap):
    repo.commit(FILES)
    repo.commit(change)
    names = sharded(repo, tmp_path, 3, *flags)
    parts = [json.loads(name.read_text()) for name in names]
    assert sum(part["tests"]["selected"] > 0 for part in parts) > 1
    whole, result = repo.analyze(*flags), repo.sc("merge", *reversed(names))
    merged = json.loads(result.stdout)
    assert [(each["symbol"], each.get("status")) for each in merged["findings"] if each["engine"] == "crap"] == crap
    assert {key: merged[key] for key in SAME} == {key: whole[key] for key in SAME}
    assert (result.returncode, merged["tests"]["selected"]) == (whole.exit, whole["tests"]["selected"])


def test_a_shard_whose_files_hold_no_test_hides_nothing(repo, tmp_path):
    repo.commit({path[3:]: text for path, text in FILES.items() if "calc" in text} | {"calc.py": FILES["py/calc.py"]})
    repo.commit({"test_high.py": "HELPER = 1\n"})
    merged = json.loads(repo.sc("merge", *sharded(repo, tmp_path, 3)).stdout)
    assert [gate["id"] for gate in merged["gates"] if not gate["pass"]] == ["crap"]
    assert merged["verdict"] == "fail"


@pytest.fixture
def four(repo):
    entries = "".join(f'[[projects]]\nroot = "{name}"\ncommands.tests = "test -f a"\n' for name in "abcd")
    repo.commit({"analyzer.toml": entries} | {f"{name}/a": "" for name in "abcd"})
    return repo


def test_recorded_times_balance_the_shards(four, tmp_path):
    earlier = judged(four)
    earlier["projects"][1]["timings"]["tests"] = 60_000
    (tmp_path / "times.json").write_text(json.dumps(earlier))
    timed = {name: judged(four, shard=f"{name}/2", shard_times=str(tmp_path / "times.json")) for name in "12"}
    assert [len(report["runs"]) for report in timed.values()] == [1, 3]
    assert merge(timed)["verdict"] == "pass"
    with pytest.raises(ScError, match="divided the work differently"):
        merge(timed | {"2": judged(four, shard="2/2")})


def test_merge_refuses_what_is_not_one_whole_run(four):
    one, two = (judged(four, shard=f"{index}/2") for index in (1, 2))
    others = {
        "are both shard 1": one,
        "is not the report of a shard": judged(four),
        "stopped before its work began: --shard is '3/2'": judged(four, shard="3/2"),
        "are of different runs": judged(four, shard="2/3"),
        "different settings": judged(four, shard="2/2", fail_on="none"),
        "damaged": two | {"shard": {"index": 2, "count": 2}},
    }
    four.write({"a/a": "edited"})
    for says, other in (others | {"different content": judged(four, shard="2/2")}).items():
        with pytest.raises(ScError, match=says):
            merge({"one": one, "other": other})
    with pytest.raises(ScError, match="no report for shard 1/2"):
        merge({"two": two})


def test_a_shard_that_could_not_finish_fails_the_merge(four):
    four.commit({"analyzer.toml": (four.root / "analyzer.toml").read_text().replace("test -f", "no-such-program", 1)})
    merged = merge({str(index): judged(four, shard=f"{index}/6") for index in range(1, 7)})
    assert (merged["verdict"], merged["analysis"], len(merged["runs"])) == ("fail", "incomplete", 4)


def test_a_file_that_is_no_report_is_named(repo):
    repo.write({"a.json": '{"verdict": "pass"'})
    result = repo.sc("merge", "a.json")
    assert (result.returncode, "a.json is not a whole JSON report" in result.stderr) == (2, True)


def test_no_shard_exceeds_another_by_more_than_one_unit():
    chance = random.Random(6)
    for count in range(1, 30):
        costs = {("", "", str(unit)): chance.randint(1, 1000) for unit in range(chance.randint(1, 80))}
        places = _balanced(costs, count)
        loads = [sum(costs[unit] for unit in costs if places[unit] == index + 1) for index in range(count)]
        assert sum(loads) == sum(costs.values())
        assert max(loads) - min(loads) <= max(costs.values())
        assert places == _balanced(dict(reversed(costs.items())), count)
