"""Write docs/config.md and docs/rules.md from the config schema and the rule table: python -m scripts.reference"""

import json
from pathlib import Path

from scorecard.checks import gates
from scorecard.job import config

DOCS = Path(__file__).parent.parent / "docs"
NOTICE = "<!-- Made by `python -m scripts.reference`. -->\n\n"
CONFIG = """\
# Configuration

Scorecard needs no config file. It reads the first of `--config FILE`, `analyzer.toml` in the analyzed folder, and
the user's file (`sc config path`; `sc config init` writes a starter). Flags override keys. With `--staged` or
`--diff-head`, a tracked `analyzer.toml` is read from the judged content.

The file is UTF-8 TOML of up to 1 MiB. An unknown key is a warning that names the nearest one; a wrong value is exit 2.
[schemas/config.schema.json](../schemas/config.schema.json) serves editors.

| Key | Default | Meaning |
|---|---|---|
"""
RULES = """\
# Rules

`sc explain RULE` prints the same.

| Rule | Gate | Severity | Meaning | Remedy |
|---|---|---|---|---|
"""


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|").replace("<", "&lt;") for cell in cells) + " |\n"


def pages() -> dict[Path, str]:
    keys = (
        row(f"`{key}`", f"`{json.dumps(node['default'])}`" if "default" in node else "", node.get("description", ""))
        for key, node in config.keys()  # noqa: SIM118
    )
    table = (
        row(f"`{rule.id}`", gates.ENGINES.get(rule.engine) or "", rule.severity, rule.explanation, rule.remedy)
        for rule in gates.RULES
    )
    return {DOCS / "config.md": NOTICE + CONFIG + "".join(keys), DOCS / "rules.md": NOTICE + RULES + "".join(table)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
