# ruff: noqa: E501
"""The coverage of new code, the project's own floor, and the exported files."""

from contextlib import ExitStack

import pytest

from scorecard.engine.analyze import Request, open_job
from scorecard.formats import cobertura, lcov
from scorecard.packs.node import coverage_settings as node
from scorecard.packs.python import coverage_settings as python
from scorecard.report import formats, gate
from tests.gate.shop import PRICE, PYPROJECT, SHOP
from tests.projects.opening import judged
from tests.weakening.changes import job_for

MEAN = SHOP[PRICE] + "\n\ndef mean(prices):\n    count = len(prices)\n    return sum(prices) / count\n"


def floors(report):
    return [(row["rule"], row.get("status")) for row in report["findings"] if row["engine"] == "coverage"]


def test_new_code_is_counted_shown_and_exported(repo):
    repo.commit(SHOP)
    repo.stage({PRICE: MEAN, "docs/conf.py": "project = 'shop'\n"})
    for name, parse in (("out.info", lcov.parse), ("out.xml", lambda data: cobertura.parse(data)[0])):
        report = judged(repo, staged=True, only="coverage", coverage_out=repo.root.parent / name)
        hits = parse((repo.root.parent / name).read_bytes())
        assert hits[PRICE] == {1: True, 2: True, 5: True, 6: False, 7: False}
        assert sorted(hits) == [PRICE, "src/shop/text.py"]
    assert report.exit == 0
    assert report["coverage"] == {"new_statements": 3, "tested": 1, "untested": [{"file": PRICE, "lines": [[6, 7]]}]}
    assert f"untested: {PRICE} lines 6-7" in formats.render(report, "pretty")
    assert all("Tests run 1 of 3 new statements" in formats.render(report, name) for name in ("md", "html"))
    assert [(item.path, item.line, item.end_line) for item in gate.untested(report)] == [(PRICE, 6, 7)]


def test_a_floor_for_new_code(repo):
    repo.commit(SHOP | {"analyzer.toml": "[coverage]\nnew_code = 50\n"})
    repo.stage({PRICE: MEAN})
    assert judged(repo).exit == 0  # A clean whole tree does not answer for the change.
    report = judged(repo, staged=True, fail_on="types,tests,crap,secrets,lint,sca")
    assert (report.exit, report.failed_gates, floors(report)) == (1, ["coverage"], [("coverage.new_code", "new")])


def test_the_project_s_floor_fails_only_a_change_that_lowers_coverage(repo):
    repo.commit(
        SHOP | {"pyproject.toml": PYPROJECT + '[tool.coverage]\nrun.source = ["shop"]\nreport.fail_under = 90\n'}
    )
    repo.stage({PRICE: MEAN})
    report = judged(repo, staged=True)
    assert (report.exit, floors(report)) == (1, [("coverage.below_floor", "new")])
    assert report.new[0]["message"] == "Coverage is 71%, under the 90% that fail_under asks for; it was 100%"
    repo.commit()
    repo.stage({PRICE: MEAN.replace("sum(prices)\n", "sum(prices, 0)\n")})
    report = judged(repo, staged=True)
    assert (report.exit, floors(report)) == (0, [("coverage.below_floor", "existing")])


def test_a_floor_that_is_raised_is_new(repo):
    settings = PYPROJECT + '[tool.coverage]\nrun.source = ["shop"]\nreport.fail_under = 60\n'
    repo.commit(SHOP | {"pyproject.toml": settings, PRICE: MEAN})
    repo.stage({"pyproject.toml": settings.replace("60", "90")})
    assert floors(judged(repo, staged=True, only="coverage")) == [("coverage.below_floor", "new")]


@pytest.fixture
def opened(repo):
    with ExitStack() as stack:

        def job(files):
            repo.write(files)
            return open_job(Request(str(repo.root)), stack)

        yield job


CODE = ("src/shop/a.py", "src/shop/old/b.py", "tools/c.py")


@pytest.mark.parametrize(
    ("name", "text", "measured", "floor"),
    [
        ("pyproject.toml", "", CODE, None),
        ("pytest.ini", "[pytest]\naddopts = --cov shop --cov-fail-under=85.5\n", CODE[:2], 85.5),
        ("pytest.ini", "[pytest]\n# addopts = --cov=shop\naddopts = --cov --cov-report=xml\n", CODE, None),
        ("pyproject.toml", '[tool.pytest.ini_options]\naddopts = ["--cov", "tools"]\n', CODE[2:], None),
        (
            ".coveragerc",
            "\ufeff[run]\r\nomit =\r\n  */old/*\r\n  tools/*\r\n[report]\r\nfail_under = 70\r\n",
            CODE[:1],
            70,
        ),
        (".coveragerc", "[run]\nomit = c.py, src/*/a.py, src/*.py\n", CODE[1:2], None),
        (".coveragerc", "[run]\nomit = src/sh*, old, ./tools/[a-c].py\n", CODE[:2], None),
        (".coveragerc", "[run]\nsource = shop\ninclude = tools/*\n", CODE[:2], None),
        ("setup.cfg", "[coverage:run]\nsource = ${SITE}/shop\n", CODE, None),
        ("tox.ini", "[coverage:run\n", CODE, None),
    ],
)
def test_python_settings(opened, name, text, measured, floor):
    settings = python.read(opened(dict.fromkeys(CODE, "") | {name: text}))
    assert (tuple(filter(settings.measures, CODE)), settings.floor) == (measured, floor)


@pytest.mark.parametrize(
    ("more", "stray"),
    [
        ({}, []),
        ({"shop/__init__.py": ""}, ["docs/conf.py"]),
        ({"shop/__init__.py": "", ".coveragerc": "[run]\nsource = .\n"}, ["docs/conf.py"]),
        ({"shop/__init__.py": "", ".coveragerc": "[run]\nsource = docs, shop\n"}, []),
    ],
)
def test_python_files_outside_every_package_are_stray(opened, more, stray):
    paths = ("main.py", "docs/conf.py", "shop/new/a.py", "src/other/b.py")
    assert list(filter(python.read(opened(dict.fromkeys(paths, "") | more)).is_stray, paths)) == stray


def test_python_exclusions_take_their_blocks(opened):
    text = "if TYPE_CHECKING:\n    import a\n\n@overload\ndef f(\n    a,\n):\n    pass\ndef g():\n    raise NotImplementedError\nx = 1\n"
    job = opened({"a.py": text, ".coveragerc": "[report]\nexclude_also =\n  @overload\n  NotImplementedError\n"})
    assert python.read(job).excluded(job, "a.py") == {1, 2, 4, 5, 6, 7, 8, 10}


SCRIPTS = ("src/a.ts", "src/gen/b.tsx", "scripts/c.js")


@pytest.mark.parametrize(
    ("name", "text", "measured", "floor"),
    [
        ("package.json", '{"scripts": {"coverage": "jest --coverage"}}', SCRIPTS, None),
        (
            "package.json",
            '{"jest": {"collectCoverageFrom": ["src/**/*.ts?(x)", "!**/gen/**"], "coverageThreshold": {"./a": {"lines": 1}, "global": {"lines": 80}}}}',
            SCRIPTS[:1],
            80,
        ),
        ("jest.config.js", "module.exports = {coveragePathIgnorePatterns: ['<rootDir>/scripts/']}", SCRIPTS[:2], None),
        (
            "vitest.config.ts",
            "{test: {include: ['x'], coverage: {include: ['src/**/*.{ts,tsx}'], // no\n thresholds: {'a/**': {lines: 1}, 100: true}}}}",
            SCRIPTS[:2],
            100,
        ),
        ("vitest.config.ts", "{coverage: {include: [...mine, 'src/a.ts'], thresholds: {lines: 9}}}", SCRIPTS, None),
        (".c8rc.json", '{"exclude": ["scripts"], "check-coverage": true, "lines": 95}', SCRIPTS[:2], 95),
    ],
)
def test_node_settings(name, text, measured, floor):
    settings = node.read(job_for({}, dict.fromkeys(SCRIPTS, "") | {name: text}))
    assert (tuple(filter(settings.measures, SCRIPTS)), settings.floor) == (measured, floor)
