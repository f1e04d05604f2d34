"""The user's own commands, and the reports that they write."""

import json
import os

import pytest

from tests.projects.opening import judged, places

RUBY = "def grade(n)\n" + "".join(f"  if n > {n}\n    return {n}\n  end\n" for n in range(6)) + "end\n"
JUNIT = """<testsuite name="a"><testcase name="adds"/><testcase name="grades" file="spec/a_spec.rb">
<failure message="expected 1">lib/a.rb:2:in grade\n./spec/a_spec.rb:7:in block</failure></testcase></testsuite>"""


def sarif(*results):
    def result(level, uri, line):
        place = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}
        return {"ruleId": "R1", "level": level, "message": {"text": "bad"}, "locations": [place]}

    return json.dumps({"runs": [{"results": [result(*each) for each in results]}]})


def run(repo, commands, files=None, **request):
    repo.write({"analyzer.toml": f'pack = "command"\n[commands]\n{commands}', "lib/a.rb": RUBY, "spec/a_spec.rb": ""})
    repo.write(files or {})
    return judged(repo, **request)


@pytest.mark.parametrize(
    ("commands", "status", "expected"),
    [
        ('lint = "echo lib/a.rb:2: only a remark"', 0, []),
        ('lint = "echo lib/a.rb:2:1: bad; exit 1"', 1, [("lint.failed", "lib/a.rb", 2)]),
        ('lint = "exit 3"', 1, [("lint.failed", ".", None)]),
        ("types = \"echo 'lib/a.rb(4,1): error X' >&2; exit 1\"", 1, [("compile.error", "lib/a.rb", 4)]),
        ('types = "echo lib/a.rb:1: warning: a; exit 1"', 1, [("compile.failed", ".", None)]),
        ('tests = ["true", "false"]', 1, [("test.failed", ".", None)]),
        ("tests = 'cp junit.xml \"$SC_REPORT\"'", 1, [("test.failed", "spec/a_spec.rb", 7)]),
        ('tests = {run = "cat junit.xml", format = "junit"}', 1, [("test.failed", "spec/a_spec.rb", 7)]),
        ('tests = {run = "cp junit.xml out-1.xml", report = "out-*.xml"}', 1, [("test.failed", "spec/a_spec.rb", 7)]),
        ('tests = {run = "exit 1", report = "out.xml"}', 1, [("test.failed", ".", None)]),
        (
            'lint = {run = "cat a.sarif", format = "sarif"}',
            1,
            [("lint.failed", ".", None), ("lint.failed", "lib/a.rb", 3)],
        ),
        ('lint = {run = "cat note.sarif", format = "sarif"}', 0, [("lint.failed", "lib/a.rb", 1)]),
        ('links = "echo lib/a.rb:2: gone; exit 1"', 0, [("command.failed", "lib/a.rb", 2)]),
    ],
)
def test_results(repo, commands, status, expected):
    reports = {"a.sarif": sarif(("warning", "lib/a.rb", 3), ("error", "gone.rb", 1)), "junit.xml": JUNIT}
    report = run(repo, commands, reports | {"note.sarif": sarif(("note", "lib/a.rb", 1))})
    assert (report.exit, places(report.new)) == (status, expected)


@pytest.mark.parametrize(
    ("commands", "says"),
    [
        ('lint = "no-such-program"', "not found"),
        ('lint = "kill -9 $$"', "stopped"),
        ('lint = {run = "echo oops; exit 2", format = "sarif"}', "cannot be read"),
        ('tests = {run = "true", report = "stale.xml"}', "not written"),
        ('tests = {run = "true", coverage = "stale.info"}', "did not write stale.info"),
        ('tests = \'echo "<testsuite" > "$SC_REPORT"\'', "not XML"),
        ('tests = {run = "true", format = "tap"}', "'tap' is not one of"),
    ],
)
def test_what_did_not_run_is_no_pass(repo, commands, says):
    repo.write({"stale.xml": '<testsuite><testcase name="a"/></testsuite>', "stale.info": "SF:lib/a.rb\nend_of_record"})
    os.utime(repo.root / "stale.info", (4e9, 4e9))
    report = run(repo, commands)
    assert report.exit == 2
    assert says in report.new[0]["message"]


@pytest.mark.parametrize("reached", [0, 1])
@pytest.mark.parametrize(
    "report",
    [
        "SF:lib/a.rb\nDA:1,1\nDA:2,{0}\nDA:5,{0}\nend_of_record\nSF:other/a.rb\nDA:2,1\nDA:5,1\nend_of_record\n",
        '<coverage><sources><source>lib</source></sources><packages><class filename="a.rb"><lines>'
        '<line number="2" hits="{0}"/></lines></class></packages></coverage>',
    ],
)
def test_coverage_gives_crap(repo, report, reached):
    commands = """tests = {run = 'cp hits "$SC_COVERAGE"', coverage = "$SC_COVERAGE"}"""
    result = run(repo, commands, {"hits": report.format(reached)})
    assert (result.exit, result["crap"]["worst"][0]["crap"]) == ((0, 7) if reached else (1, 56))


def test_a_change_runs_the_commands_whose_paths_it_matches(repo):
    run(repo, 'lint = [{run = ": ruby", paths = ["*.rb", "!spec"]}, {run = ": sql", paths = ["db/**"]}, ": any"]')
    repo.git("add", ".")
    repo.commit()
    for path, expected in {"lib/b.rb": "ruby any", "spec/b.rb": "any", "db/a/b.sql": "sql any"}.items():
        repo.commit({path: ""})
        assert [each["command"][9:-1] for each in judged(repo, diff="")["runs"]] == expected.split()


def test_a_command_sees_the_staged_content_and_only_new_lint_fails(repo):
    config = 'pack = "command"\ncommands.lint = "! grep -rn TODO lib | sed \'s/:TODO/: TODO/\' | grep ."'
    repo.commit({"analyzer.toml": config, "lib/a.txt": "TODO old\n"})
    repo.stage({"lib/a.txt": "fine\nTODO old\n"})
    repo.write({"lib/a.txt": "TODO unstaged\n"})
    assert judged(repo, staged=True).exit == 0
    repo.stage({"lib/a.txt": "TODO old\nTODO new\n"})
    assert places(judged(repo, staged=True).new) == [("lint.failed", "lib/a.txt", 2)]


def test_a_command_replaces_a_packs_check_and_an_empty_one_is_advisory(repo):
    config = '[commands]\nlint = ""\ntests = "python -c \'import a\'"'
    repo.commit({"analyzer.toml": config, "pyproject.toml": "", "a.py": "import os\n", "test_a.py": "assert 0\n"})
    report = repo.analyze()
    assert (report.exit, [each["engine"] for each in report["runs"]]) == (0, ["tests"])
    assert {"id": "lint", "pass": False, "enforced": False, "reason": "commands.lint is empty"} in report["gates"]
