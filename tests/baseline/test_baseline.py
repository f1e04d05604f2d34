import json

import pytest

from tests.support import Repo

BRANCHES = "".join(f"    if x == {number}:\n        return {number}\n" for number in range(9))
OLD = {
    "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n",
    "app.py": f"import os\ndef pick(x):\n{BRANCHES}def other():\n    return missing\n",
    "test_app.py": "import app\n\ndef test_pick():\n    assert app.pick(0) == 0\n",
}


def test_a_committed_baseline_survives_moved_lines_and_new_figures(repo, tmp_path):
    repo.commit(OLD)
    written = repo.analyze("--write-baseline")
    assert (written.exit, written["baseline"]["known"]) == (0, 3)
    repo.git("add", "-A")
    repo.commit()
    assert repo.git("ls-files", ".sc") == ".sc/baseline.json"

    clone = Repo(tmp_path / "clone")
    clone.git("pull", "-q", str(repo.root))
    moved = "\n\n" + OLD["app.py"].replace("import os\n", "")
    clone.write({"app.py": moved, "test_app.py": OLD["test_app.py"] + "    assert app.pick(1) == 1\n"})
    report = clone.analyze("--baseline")
    assert (report.exit, report["verdict"], report.new, report["baseline"]["resolved"]) == (0, "fail", [], 1)
    assert "all in the baseline" in clone.sc("analyze", "--baseline", "--only", "lint", "--format", "pretty").stdout

    clone.write({"app.py": moved + "def more():\n    return missing\n"})
    report = clone.analyze("--baseline", "--only", "lint")
    assert (report.exit, len(report.new)) == (1, 1)


def test_what_stops_a_check_from_looking_is_never_accepted(repo):
    repo.commit(OLD | {"test_app.py": "import nowhere\n\ndef test_a():\n    assert nowhere\n"})
    assert repo.analyze("--write-baseline").exit == 1


def test_writing_some_gates_keeps_the_others_and_plain_fingerprints_match(repo):
    repo.commit(OLD | {"b.py": "import nowhere\nnowhere\n"})
    file = repo.root / ".sc/baseline.json"
    for gate in ("lint", "sca"):
        repo.analyze("--write-baseline", "--only", gate)
    stored = json.loads(file.read_text())
    assert {entry["engine"] for entry in stored["findings"]} == {"lint", "sca"}
    file.write_text("\ufeff" + json.dumps({"version": 1, "fingerprints": stored["fingerprints"]}))
    assert repo.analyze("--baseline", "--only", "lint").exit == 0


@pytest.mark.parametrize("text", [None, "<<<<<<< ours", "[]", '{"version": 1, "fingerprints": [[]]}'])
def test_a_missing_or_damaged_baseline_stops_the_run(repo, text):
    repo.commit(OLD | ({} if text is None else {".sc/baseline.json": text}))
    report = repo.analyze("--baseline")
    assert (report.exit, [finding["rule"] for finding in report.new]) == (2, ["baseline.invalid"])
