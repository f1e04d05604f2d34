import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from scorecard.base.errors import ScError
from scorecard.cli import main
from scorecard.report import badge, formats
from scorecard.report.document import Badge
from tests.report.samples import finding, report


def test_all_writes_four_files_beside_the_name(tmp_path):
    made = report([finding(file=os.fsdecode(b"caf\xe9.py"), message="\x1b[31m\u202e")])
    formats.write(made, "all", tmp_path / "new" / "report.txt")
    written = {path.name: path.read_text(encoding="utf-8") for path in (tmp_path / "new").iterdir()}
    assert sorted(written) == ["report.html", "report.json", "report.md", "report.sarif"]
    assert json.loads(written["report.json"]) == made
    assert not any("\x1b" in text or "\u202e" in text for text in written.values())


def test_a_path_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(ScError, match="cannot write"):
        formats.write(report(), "md", tmp_path)


def test_the_list_of_formats_loads_no_renderer():
    code = "import sys, scorecard.report.formats; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in loaded if name.startswith(("jinja2", "scorecard.report."))] == ["scorecard.report.formats"]


def scores(value):
    return dict.fromkeys(report()["scores"], value)


@pytest.mark.parametrize(
    ("made", "flags", "message", "color"),
    [
        (report(), [], "A (100/100)", "brightgreen"),
        (report(scores=scores(0.895)), [], "A (90/100)", "brightgreen"),
        (report(scores=scores(0.79)), [], "C (79/100)", "yellow"),
        (report([finding()], scores=scores(0.95)), [], "A (95/100), failing", "red"),
        (report(analysis="incomplete", verdict="fail"), [], "incomplete", "lightgrey"),
        (report(), ["--show", "verdict"], "passing", "brightgreen"),
        (report([finding()]), ["--show", "verdict"], "failing", "red"),
    ],
)
def test_badge(repo, monkeypatch, capsys, made, flags, message, color):
    repo.write({".sc/last-scorecard.json": json.dumps(made)})
    monkeypatch.chdir(repo.root)
    assert main(["badge", *flags]) == main(["badge", *flags, "--out", "b.svg"]) == 0
    expected = {"schemaVersion": 1, "label": "scorecard", "message": message, "color": color}
    assert json.loads(capsys.readouterr().out) == expected
    assert ElementTree.parse("b.svg").getroot().get("aria-label") == f"scorecard: {message}"


@pytest.mark.parametrize(
    "content",
    [None, b"", b"{", b"[]", b'{"verdict": "pass"}', b"\xff\x00\xfe", pytest.param(b"[" * 200_000, id="deep")],
)
def test_badge_refuses_what_is_not_a_report(tmp_path, capsys, content):
    if content is not None:
        (tmp_path / "r.json").write_bytes(content)
    assert main(["badge", "--input", str(tmp_path / "r.json")]) == 2
    printed = capsys.readouterr()
    assert not printed.out and "r.json" in printed.err and "sc analyze" in printed.err


def test_an_svg_keeps_text_as_text_at_a_given_width():
    root = ElementTree.fromstring(badge.svg(Badge('<a "&', "L3\x00", "green"), width=112))
    assert (root.get("width"), root.get("aria-label")) == ("112", '<a "&: L3\\x00')
