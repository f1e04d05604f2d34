"""The unscored findings."""

import pytest

from tests.harness.trees import graded

TREE = {
    "src/app/[id]/page.tsx": "",
    "src/lib/money.ts": "",
    "Makefile": "lint:\n\truff\ndocs-%:\n\tmkdocs\n",
    "web/package.json": '{"scripts": {"dev": "vite"}}',
    "justfile": "fmt:\n    ruff\n",
    ".gitignore": "/src/gen/\n",
}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Rates are in `src/lib/rates.ts:12`.", "`src/lib/rates.ts` does not exist"),
        ("Rates are in `src/rates/`.", "`src/rates/` does not exist"),
        ("Read [this](docs/rates.md#vat).", "`docs/rates.md` does not exist"),
        ("@docs/rates.md", "`docs/rates.md` does not exist"),
        ("Run `./scripts/seed.sh --all`.", "`./scripts/seed.sh` does not exist"),
        ("```sh\n$ python tools/seed.py\n```", "`tools/seed.py` does not exist"),
        ("Run `make lint test`.", "There is no make target `test`"),
        ("Do not commit before `make test` passes.", "There is no make target `test`"),
        ("```\njust check\n```", "There is no just recipe `check`"),
        ("Run `npm run e2e -- --headed`.", "There is no script `e2e`"),
        ("See `src/lib/money.ts`, `lib/money.ts`, `src/lib/money`, `src/gen/a.ts` and `dist/a.js`.", None),
        ("Use `application/json`, `origin/main`, `@scope/pkg`, `/api/rates` and `example.com/a.html`.", None),
        ("Name it `src/lib/<name>.ts`, `src/*.ts` or `src/lib/foo.ts`. See [a](https://a.example/b.md).", None),
        ("Never create `src/utils.ts`.", None),
        ("Run `make docs-html`, `npm run dev`, `npm install`, `pnpm vitest` and `just fmt src`.", None),
        ("```python\nmake test\n```\n```\nmake sure it works\n```\n<!-- `src/old.ts` -->", None),
    ],
)
def test_what_a_guide_names(tmp_path, text, message):
    findings = graded(tmp_path, TREE | {"AGENTS.md": f"# Guide\n{text}\n"})["findings"]
    assert [finding["message"] for finding in findings] == ([message] if message else [])


def test_findings_have_a_place_and_cost_no_points(tmp_path):
    true = graded(tmp_path / "a", TREE | {"src/AGENTS.md": "# Source\n\nSee `lib/money.ts`.\n"})
    stale = graded(tmp_path / "b", TREE | {"src/AGENTS.md": "# Source\n\nSee `lib/rates.ts`.\n"})
    assert [(f["rule"], f["file"], f["line"]) for f in stale["findings"]] == [
        ("guide.missing_path", "src/AGENTS.md", 3)
    ]
    assert (true["findings"], true["score"]) == ([], stale["score"])


@pytest.mark.parametrize(
    ("globs", "matches"),
    [
        ("src/**", True),
        ("**/*.{js,ts}", True),
        ("*.py, *.ts", True),
        ('["src/app/[id]/*.tsx"]', True),
        ("src/lib", True),
        ("**/*.py", False),
        ("api/**", False),
        ("src/*.ts", False),
    ],
)
def test_globs(tmp_path, globs, matches):
    findings = graded(tmp_path, TREE | {".cursor/rules/a.mdc": f"---\nglobs: {globs}\n---\nUse UTC.\n"})["findings"]
    assert [finding["rule"] for finding in findings] == ([] if matches else ["rule.unmatched_globs"])


def test_always_on_cost_is_that_of_the_tool_that_loads_most(tmp_path):
    files = {"AGENTS.md": "abc " * 100, "CLAUDE.md": "@AGENTS.md\n\n", "src/AGENTS.md": "abc " * 900}
    report = graded(tmp_path, files | {".claude/rules/a.md": "abc " * 50, "GEMINI.md": "abc " * 120})
    assert (report["alwaysOn"]["tool"], report["alwaysOn"]["tokens"], report["findings"]) == ("claude-code", 153, [])
    report = graded(tmp_path, {"AGENTS.md": "abc " * 9000})
    assert [(finding["rule"], finding["file"]) for finding in report["findings"]] == [("context.heavy", "AGENTS.md")]
