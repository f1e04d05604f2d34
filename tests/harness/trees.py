"""Small repositories for the harness tests."""

import json
import random
import string

from scorecard.harness.report import grade

TOPICS = (
    "invoices ledgers refunds taxes exports imports currencies audits backups locales reports alerts quotas".split()
)
GUIDE = (
    "# Billing\n\nBilling turns usage into invoices.\n\n## Rules\n"
    + "".join(f"- Ask the owner before changing {topic}.\n" for topic in TOPICS)
    + "\n## Checks\n- Run the tests.\n- Run the linter.\n- Keep commits small.\n"
)
RULE = "---\ndescription: Money\nglobs: src/**\n---\nKeep amounts in cents.\n"
SKILL = "---\nname: release\ndescription: Use when a new version of billing is to be published.\n---\nTag it.\n"
SUBAGENT = "---\nname: auditor\ndescription: Checks rounding.\n---\nList each rounding.\n"
SCRIPT = "#!/bin/sh\ngrep -q 'rm -rf' && exit 2\n"


def token():
    return "ghp" + "_" + "".join(random.Random(8).choices(string.ascii_letters + string.digits, k=36))


def claude_hooks(**events):
    hooks = {name: [{"hooks": [{"type": "command", "command": command}]}] for name, command in events.items()}
    return json.dumps({"hooks": hooks})


def workflow(*commands):
    steps = [command if isinstance(command, dict) else {"run": command} for command in commands]
    return {".github/workflows/ci.yml": json.dumps({"on": "push", "jobs": {"check": {"steps": steps}}})}


def mcp(**server):
    return json.dumps({"mcpServers": {"books": {"command": "books-mcp", **server}}})


GUIDED = {
    "README.md": "# Billing\n\nTurns usage into invoices.\n",
    "LICENSE": "MIT License\n",
    ".gitignore": ".env\n.env.*\n",
    "AGENTS.md": GUIDE,
    "src/bill.py": "RATE = 3\n",
    ".cursor/rules/money.mdc": RULE,
    ".claude/skills/release/SKILL.md": SKILL,
}
COMPLETE = GUIDED | {
    ".claude/commands/notes.md": "Draft the release notes.\n",
    ".claude/agents/auditor.md": SUBAGENT,
    ".claude/settings.json": claude_hooks(PreToolUse="sh guard.sh", Stop="ruff check"),
    "guard.sh": SCRIPT,
    "pyproject.toml": "[tool.pytest.ini_options]\n[tool.ruff]\n[tool.mypy]\n",
    "uv.lock": "version = 1\n",
    "tests/test_bill.py": "def test_rate():\n    assert 3\n",
    ".githooks/pre-commit": "ruff check\n",
    ".mcp.json": mcp(env={"BOOKS_TOKEN": "${BOOKS_TOKEN}"}),
    **workflow("pytest", "ruff check"),
}


def write(root, files):
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def graded(root, files, **options):
    return grade(write(root, files), **options)


def check(snapshot, name):
    return next(row for row in snapshot["checks"] if row["id"] == name)


def passed(snapshot):
    return {row["id"] for row in snapshot["checks"] if row["passed"]}
