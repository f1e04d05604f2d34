"""A finding that the base hid, or has in other words, is not new."""

import pytest
from pytest import param

from tests.projects.opening import judged

SETTINGS = {"pyproject.toml": "[project]\nname = 'a'\n[tool.ruff.lint]\nselect = ['F']\n"}
BROKEN = "import os\nimport sys\n\nprint(os.sep)\n\n\ndef g(:\n    pass\n"
MENDED = BROKEN.replace("(:", "():")


@pytest.mark.parametrize(
    ("after", "new"),
    [param(MENDED, [], id="mended"), param(MENDED.replace("import os\n", ""), ["F821"], id="and a needed import goes")],
)
def test_mending_a_syntax_error_shows_old_findings(repo, after, new):
    repo.commit(SETTINGS | {"a.py": BROKEN})
    repo.stage({"a.py": after})
    report = judged(repo, staged=True, only="types,lint")
    assert [row["evidence"]["code"] for row in report.new] == new
    assert [row["evidence"]["code"] for row in report["findings"] if row["status"] == "existing"] == ["F401"]
