"""Damaged manifests and reports end in a result or in an explained error, however they were saved."""

import json
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest

from scorecard.base.errors import ScError
from scorecard.base.model import Completed
from scorecard.checks.a11y import rules
from scorecard.engine.analyze import Request, open_job
from scorecard.engine.discover import pack_named
from scorecard.formats import clover, gcov, goprofile, jacoco, trx, v8
from scorecard.job import results
from scorecard.packs.node import a11y as jsx
from scorecard.packs.node import cases, linters, scripts
from scorecard.packs.node.packages import Package
from scorecard.packs.web import a11y as html
from scorecard.packs.web import markup
from scorecard.packs.web.page import Page
from tests.damage import damaged, reshaped

COUNT = 12
RANGES = [{"startOffset": 0, "endOffset": 8, "count": 1}, {"startOffset": 4, "endOffset": 7, "count": 0}]
V8 = {
    "result": [{"scriptId": "1", "url": "file:///a.js", "functions": [{"ranges": RANGES}]}],
    "source-map-cache": {"1": {"lineLengths": [3, 3], "data": {"sources": ["a.ts"], "mappings": "AAAA;AACA"}}},
}
ASSERTION = {
    "status": "failed",
    "title": "a",
    "ancestorTitles": ["b"],
    "failureMessages": ["c"],
    "location": {"line": 1},
}
JEST = {"testResults": [{"name": "a.js", "status": "failed", "assertionResults": [ASSERTION]}]}
NODE = {"file": "a.js", "name": "a", "status": "failed", "line": 1, "message": "b", "detail": "c"}
TRX = """<TestRun><TestDefinitions><UnitTest id="1"><TestMethod className="A"/></UnitTest></TestDefinitions><Results>
<UnitTestResult testId="1" testName="A.b" outcome="Failed"><InnerResults><R outcome="Passed"/></InnerResults>
</UnitTestResult></Results></TestRun>"""


def read_v8(data):
    reader = v8.CoverageSum(bool, bool, str)
    reader.add(data)
    return reader.hits


REPORTS = {
    "clover": (clover.parse, '<coverage><project><file name="a"><line num="3" count="2"/></file></project></coverage>'),
    "gcov": (gcov.parse, "  -:  0:Source:a.c\n  2*:  1:int a;\n #####:  2:b\n"),
    "go": (goprofile.parse, "mode: set\nshop/a.go:3.2,5.4 2 1\nshop/a.go:7.2,8.4 1 0\n"),
    "jacoco": (
        jacoco.parse,
        '<report><package name="a"><sourcefile name="B"><line nr="1" ci="2"/></sourcefile></package></report>',
    ),
    "trx": (trx.parse, TRX),
    "v8": (read_v8, V8),
    "jest": (lambda data: list(cases.of_jest(data)), JEST),
    "node": (lambda data: list(cases.of_node(data)), NODE),
}


@pytest.mark.parametrize(("parse", "sample"), REPORTS.values(), ids=REPORTS)
def test_a_damaged_report_is_read_or_refused(tmp_path, parse, sample):
    sound = (sample if isinstance(sample, str) else json.dumps(sample)).encode()
    shapes = [] if isinstance(sample, str) else [json.dumps(each).encode() for each in reshaped(sample, 150)]
    assert parse(sound)
    refused = 0
    for data in (*damaged(sound, 150), *shapes, b"[" * 50_000):
        (tmp_path / "report").write_bytes(data)
        try:
            results.read(tmp_path / "report", parse)
        except ScError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("parse", "data"),
    [
        (goprofile.parse, b"mode: set\na.go:1.1,9000000000.1 1 1\n"),
        (read_v8, json.dumps(V8).replace(": 8", ": 90000000000").encode()),
        (
            trx.parse,
            b"<TestRun><Results>%s%s</Results></TestRun>" % (b"<R><InnerResults>" * 900, b"</InnerResults></R>" * 900),
        ),
    ],
    ids=["go", "v8", "trx"],
)
def test_a_report_past_its_limits_is_refused(parse, data):
    with pytest.raises(ValueError, match=r"range|lines|deep"):
        parse(data)


def test_any_printed_text_gives_cases():
    text = b"  \xe2\x9c\x93 a\n  1 failing\n\n  1) b\n  c:\n\n  at d.js:1\n# e\nnot ok 2 f\n  ---\n  at: g\n  ...\n"
    for data in damaged(text, 300):
        found = cases.printed(Completed("test", 1, data.decode(errors="replace"), ""))
        assert {each.status for each in found} <= {"passed", "failed"}


def test_any_script_gives_commands():
    text = (
        b"""cross-env A="b c" c8 -r x jest 'a b' && npm run -s b && run-s b:* "b" && pnpm run /^b/ && eslint -c a ."""
    )
    for data in damaged(text, 600):
        listed = {"test": data.decode(errors="replace"), "b": "tsd", "b:c": "npm test"}
        assert all(each.argv for each in scripts.test_commands(Package("", {"scripts": listed})))


def test_any_page_is_judged():
    text = b"""<!doctype html><style>p,a:hover{color:var(--a);--a:#777;font:bold 2em a}</style>{% if a %}<table><tr>
    <p style="background:rgb(1 2 3/50%)" tabindex=1>a</b><svg><title>{{ b }}</svg><label for=a><input id=a :alt=b>"""
    for data in damaged(text, 150):
        page = Page("index.html", data)
        found = (*markup.findings(page), *rules.findings(html.markup(page)), *rules.findings(jsx.markup("a.jsx", data)))
        assert all(each.line >= 1 for each in found)


POM = "<project><artifactId>café</artifactId><modules><module>a b</module></modules><p>../shared/x</p></project>\n"
NODE_SCRIPTS = {"test": "vitest", "lint": "eslint -c é.js 'a b'"}
COMPOSER = {"autoload": {"psr-4": {"É\\": "../shared"}}, "require": {"a/b": "*"}, "config": {"vendor-dir": "a b"}}
# Each pack's manifest names ../shared, and has a part in `a b`.
MANIFESTS = {
    "package.json": (
        "node",
        json.dumps(
            {"workspaces": ["a b"], "scripts": NODE_SCRIPTS, "dependencies": {"s": "file:../shared"}},
            indent=1,
            ensure_ascii=False,
        ),
    ),
    "go.mod": ("go", "module shop // café\n\nreplace s => ../shared\n"),
    "go.work": ("go", "use (\n\t. // café\n\t../shared\n)\n"),
    "Cargo.toml": ("rust", '[workspace] # café\nmembers = ["a b"]\n\n[dependencies]\ns = { path = "../shared" }\n'),
    "pom.xml": ("java", POM),
    "settings.gradle": ("java", "includeBuild '../shared' // café\n"),
    "composer.json": ("php", json.dumps(COMPOSER, indent=1, ensure_ascii=False)),
    "A.csproj": ("csharp", '<Project>\n<!-- café -->\n<Compile Include="..\\shared\\*.cs" />\n</Project>\n'),
    "CMakeLists.txt": ("cpp", "project(café C)\nadd_subdirectory(../shared s)\n"),
    "Makefile": ("cpp", "CFLAGS = -I../shared # café\n"),
}
SOURCES = {
    "a.go": 'package a\nimport "s"\n',
    "a.js": "",
    "a.c": "",
    "a.php": "<?php use A\\B;",
    "a.cs": "using Dapper;",
}
SOURCES |= {"src/main/java/A.java": "import org.slf4j.Logger;", "a b/pom.xml": "", "a b/package.json": "{}"}


def reading(repo, name, data):
    """All that the pack makes of the manifest without starting a tool."""
    repo.write({f"my app/{name}": data})
    pack = pack_named(MANIFESTS[name][0])
    with ExitStack() as stack:
        job = replace(open_job(Request(path=str(repo.root)), stack), prefix="my app/", pack=pack.name)
        return (
            sorted(pack.inputs(job)),
            list(pack.tools(job)),
            pack.claims and pack.claims(job),
            pack.includes and pack.includes(job, "my app/a b/"),
            pack.name == "node" and linters.of(job, job.prefix),
            pack.name in ("java", "php", "csharp") and pack.checks["sca"](job).findings,
        )


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_manifest_reads_the_same_from_windows_and_damage_is_explained(repo, name):
    repo.write({f"my app/{path}": text for path, text in SOURCES.items()})
    repo.write({"shared/package.json": "{}", "shared/go.mod": "module s\n"})
    text = MANIFESTS[name][1]
    clean = reading(repo, name, text)
    assert any(path.startswith("shared/") for path in clean[0])
    assert reading(repo, name, "\ufeff" + text.replace("\n", " \r\n")) == clean
    shapes = map(json.dumps, reshaped(json.loads(text), COUNT)) if name.endswith(".json") else ()
    for data in (*damaged(text.encode(), COUNT), *shapes, "[" * 20_000):
        with suppress(ScError):
            reading(repo, name, data)
