# ruff: noqa: E501
"""Content that was judged before starts no command, and the cache never changes a verdict."""

import os
import random
import shutil

import pytest

from scorecard.job.by_hand import ByHand
from scorecard.report import terminal
from tests.gate.shop import HARMLESS, PRICE, SHOP, branchy
from tests.projects.opening import judged

# Each check fails when any of its inputs says "bad": a tracked file, an ignored one, a variable, a program on PATH,
# and a file outside the repository.
CHECK = '! {{ cat a.txt b.txt local/{name}.conf ../outside; echo "$FLAVOUR"; tool; }} | grep -n bad | sed "s/^/a.txt:/; s/:bad/: bad/" | grep .'
CONFIG = 'pack = "command"\n[commands]\n' + "".join(
    f"{name} = '{CHECK.format(name=name)}'\n" for name in ("lint", "tests")
)
# What an author may run first: the whole tree, `sc test` and `sc watch`.
HABITS = [
    {},
    {"diff": "HEAD", "only": "tests", "by_hand": ByHand()},
    {"diff": "HEAD", "is_watched": True, "by_hand": ByHand(stops_early=True)},
]


@pytest.fixture
def project(repo, tmp_path, monkeypatch):
    repo.commit({"analyzer.toml": CONFIG, ".gitignore": "local/\n", "a.txt": "1\n", "b.txt": "1\n"})
    repo.write({"local/lint.conf": "1\n", "local/tests.conf": "1\n", "../outside": "1\n", "../bin/tool": "#!/bin/sh\n"})
    (tmp_path / "bin/tool").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return repo


def test_a_result_serves_every_scope_of_the_same_content(project):
    project.write({"a.txt": "2\n"})
    assert len(judged(project, diff="HEAD")["runs"]) == 2
    project.git("add", "-u")
    report = judged(project, staged=True)
    assert (report.exit, report["runs"], report["reused"]) == (0, [], ["tests", "lint"])
    assert "judged before, and not run again: tests, lint" in terminal.render(report)
    project.commit()
    assert judged(project, diff="HEAD~1", diff_head="HEAD")["runs"] == []
    assert [run["engine"] for run in judged(project, diff="HEAD~1", all_tests=True)["runs"]] == ["tests"]
    project.stage({"b.txt": "2\n"})
    assert len(judged(project)["runs"]) == len(judged(project)["runs"]) == 2
    assert judged(project, staged=True)["runs"] == []


def test_failed_tests_run_again_and_a_linter_s_findings_are_kept(project):
    project.stage({"a.txt": "bad\n"})
    first, second = (judged(project, staged=True) for _ in range(2))
    assert (second["findings"], [run["engine"] for run in second["runs"]]) == (first["findings"], ["tests"])


def test_a_change_that_fails_crap_is_not_measured_twice(repo):
    repo.commit(SHOP)
    repo.stage({PRICE: HARMLESS[PRICE] + "\n\n" + branchy("grade", 8)})
    first, second = (judged(repo, staged=True) for _ in range(2))
    assert (second.exit, second["runs"]) == (1, [])
    assert [second[name] for name in ("findings", "crap", "coverage")] == [
        first[name] for name in ("findings", "crap", "coverage")
    ]


def test_the_work_tree_s_result_serves_a_commit_that_leaves_a_note_out(repo):
    repo.commit(SHOP)
    repo.stage(HARMLESS)
    repo.write({"todo.txt": "tea\n"})
    assert judged(repo, diff="HEAD", only="lint")["runs"]
    assert judged(repo, staged=True, only="lint")["reused"] == ["lint"]


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_gives_the_verdicts_of_a_run_with_no_cache(project, monkeypatch, tmp_path, seed):
    chance, choose_scope, reused = random.Random(seed), random.Random(seed).choice, 0
    edits = [
        lambda text: project.write({chance.choice(["a.txt", "b.txt"]): text}),
        lambda text: project.stage({chance.choice(["a.txt", "b.txt"]): text}),
        lambda text: project.write({f"local/{chance.choice(['lint', 'tests'])}.conf": text}),
        lambda text: project.write({"../outside": text}),
        lambda text: project.write({"../bin/tool": f"#!/bin/sh\necho {text}"}),
        lambda text: monkeypatch.setenv("FLAVOUR", text.strip()),
    ]
    project.stage({"a.txt": "2\n"})
    for _ in range(4):
        edit = chance.choice(edits)
        state = chance.getstate()
        for text in ("ok!\n", None, "bad\n", "ok!\n"):  # Of one size, to be told apart by their times alone.
            chance.setstate(state)
            if text:
                edit(text)
            if (before := choose_scope([None, *HABITS])) is not None:
                judged(project, **before)
            scope = choose_scope([{"staged": True}, {"diff": "HEAD"}])
            warm = judged(project, **scope)
            cache = shutil.move(project.root / ".sc", tmp_path / "kept")
            cold = judged(project, **scope)
            shutil.rmtree(project.root / ".sc")
            shutil.move(cache, project.root / ".sc")
            assert (warm.exit, warm["gates"], warm["findings"]) == (cold.exit, cold["gates"], cold["findings"])
            reused += bool(warm["reused"])
    assert reused


def test_an_install_elsewhere_that_links_the_same_files_changes_nothing(project, tmp_path):
    os.link(project.root / "local/lint.conf", tmp_path / "store")
    project.stage({"a.txt": "2\n"})
    judged(project, staged=True)
    os.link(tmp_path / "store", tmp_path / "another project")
    assert judged(project, staged=True)["runs"] == []
    (tmp_path / "store").write_text("bad\n")
    assert len(judged(project, staged=True)["runs"]) >= 2
