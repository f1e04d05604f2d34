"""The maturity model: dimensions, checks and levels. Reports, SARIF and the docs all read these tables."""

from typing import NamedTuple

DOCS = "https://github.com/OWNER/scorecard/blob/main/docs/harness-checks.md"

DIMENSIONS = {
    "context": "Context & Guides",
    "skills": "Skills & Commands",
    "hooks": "Hooks & Guardrails",
    "sensors": "Sensors & Feedback",
    "ci": "CI Feedback",
    "hygiene": "Hygiene & Safety",
}
_FAMILIES = {
    "CTX": "context", "SKL": "skills", "AGT": "skills", "HKS": "hooks", "SNS": "sensors", "CI": "ci", "HYG": "hygiene",
}  # fmt: skip

Requirement = tuple[tuple[str, int], ...]
"""Alternatives, each a dimension (or "total") and the percent that it must reach."""

LEVELS: tuple[tuple[str, tuple[Requirement, ...]], ...] = (
    ("Unharnessed", ()),
    ("Documented", ((("context", 40),),)),
    ("Guided", ((("context", 60),), (("skills", 30), ("hooks", 30)), (("hygiene", 50),))),
    ("Sensing", ((("sensors", 60),), (("ci", 50),))),
    ("Self-correcting", ((("hooks", 70),), (("total", 80),))),
)

CREDENTIAL_CHECKS = ("HYG-03", "HYG-04", "HYG-06")
PRESETS = {"no-hooks": ("HKS-01", "HKS-02", "HKS-03", "HKS-04", "HKS-05")}


class Check(NamedTuple):
    id: str
    points: int
    effort: int  # 1 is an edit of a line or two, 3 a short file, 8 an afternoon.
    title: str
    looks_for: str
    remedy: str
    needs: str = ""  # The check to put right first.

    @property
    def dimension(self) -> str:
        return _FAMILIES[self.id.partition("-")[0]]


CHECKS = (
    Check(
        "CTX-01", 4, 3, "Agent guide",
        "AGENTS.md, CLAUDE.md or GEMINI.md at the root, .claude/CLAUDE.md, .claude/AGENTS.md or "
        ".github/copilot-instructions.md",
        "Write an AGENTS.md that says what the project is, how to build and test it, and its conventions.",
    ),
    Check(
        "CTX-02", 3, 2, "The guide has substance",
        "20 non-blank lines in the first guide, or in a guide that it points to",
        "Add the commands, layout and conventions to the guide.", "CTX-01",
    ),
    Check(
        "CTX-03", 4, 3, "Scoped rules",
        "a rule in .claude/rules, .cursor/rules, .github/instructions or another tool's rules folder, or a guide in "
        "a subfolder",
        "Put what concerns one part of the code in an AGENTS.md in that folder, or in a rule with globs.", "CTX-01",
    ),
    Check(
        "CTX-04", 3, 1, "Rules say when they apply",
        "the frontmatter by which each rule's tool decides to load it",
        "Give each rule its tool's key: `description` or `globs` (Cursor), `trigger` (Windsurf, Antigravity), "
        "`paths` (Cline), `applyTo` (Copilot).", "CTX-03",
    ),
    Check(
        "CTX-05", 2, 1, "Not every rule is always on",
        "a rule that loads only for some files or tasks, when there are several",
        "Limit each rule to the paths that it is about.", "CTX-03",
    ),
    Check(
        "CTX-06", 2, 2, "Rules are short", "rules of at most 500 lines each",
        "Split a long rule by topic, or move its reference material to a skill.", "CTX-03",
    ),
    Check(
        "CTX-07", 1, 2, "README", "a README at the root, in any format",
        "Write a README.md that says what the project is and how to run it.",
    ),
    Check(
        "CTX-08", 1, 1, "No lone .cursorrules", "scoped rules beside a root .cursorrules, or no such file",
        "Move .cursorrules into AGENTS.md or .cursor/rules/.",
    ),
    Check(
        "SKL-01", 4, 3, "A skill",
        "skills/NAME/SKILL.md with instructions, in .claude, .agents, .cursor, .github or another tool's folder",
        "Write down one procedure that you repeat, such as a release, as .agents/skills/NAME/SKILL.md or "
        ".claude/skills/NAME/SKILL.md.",
    ),
    Check(
        "SKL-02", 3, 1, "Skills are named and described", "`name` and `description` in every skill's frontmatter",
        "Start each SKILL.md with frontmatter that has `name` and `description`.", "SKL-01",
    ),
    Check(
        "SKL-03", 3, 3, "A command or workflow",
        "a prompt in .claude/commands, .cursor/commands, .github/prompts or another tool's folder",
        "Save a prompt that you often type as .claude/commands/NAME.md, or in your tool's folder for them.",
    ),
    Check(
        "SKL-04", 2, 1, "Skill descriptions say when to use them",
        "a description of 40 characters or more in every skill",
        "Say in each description what the skill does and when to use it: the agent picks skills by it.", "SKL-01",
    ),
    Check(
        "AGT-01", 3, 4, "A subagent",
        "a definition in .claude/agents, .cursor/agents, .github/agents, .codex/agents or .opencode/agents",
        "Define a job worth its own context, such as review, in .claude/agents/NAME.md or your tool's folder.",
    ),
    Check(
        "AGT-02", 2, 1, "Subagents are named and described",
        "`name` and `description` in every subagent (OpenCode and Copilot take the name from the file)",
        "Give each subagent a `name` and a `description`.", "AGT-01",
    ),
    Check(
        "HKS-01", 4, 3, "A hooks config",
        "an event map in .claude/settings.json, .cursor/hooks.json, .codex/hooks.json, .github/hooks/*.json or "
        ".devin/hooks.v1.json",
        "Add a `hooks` map, as valid JSON, to .claude/settings.json or your tool's hooks file.",
    ),
    Check(
        "HKS-02", 2, 1, "Hooks are well formed", "at least one event, and handlers of the form that the tool reads",
        "Give each event a list of handlers, each with its type's fields. Cursor also needs `\"version\": 1`.",
        "HKS-01",
    ),
    Check(
        "HKS-03", 4, 3, "A gate hook",
        "a working handler that runs before a tool, such as PreToolUse or beforeShellExecution",
        "Add a hook that refuses what must never happen, such as a force push or reading .env.", "HKS-01",
    ),
    Check(
        "HKS-04", 2, 2, "A feedback hook",
        "a working handler that runs after an edit or a turn, such as PostToolUse, Stop or afterFileEdit",
        "Add a hook that runs the formatter, the linter or the tests after the agent's edits. "
        "`sc init --agents` adds the gate's.", "HKS-01",
    ),
    Check(
        "HKS-05", 2, 1, "Hook scripts exist", "every repository file that a hook runs, with something in it",
        "Commit each script that a hook runs, or correct its path.", "HKS-01",
    ),
    Check(
        "SNS-01", 6, 8, "A test runner",
        "a test script, or a runner's config or dependency: pytest, Vitest, Jest, Go, Cargo, Maven, Gradle, .NET, "
        "RSpec, PHPUnit and others",
        "Set up a test runner that one command starts.",
    ),
    Check(
        "SNS-02", 5, 4, "A linter",
        "a linter that has settings or is run: Ruff, ESLint, Biome, golangci-lint, Clippy, RuboCop, PHPStan and others",
        "Add a linter, and commit its config.",
    ),
    Check(
        "SNS-03", 4, 8, "Type checking",
        "a compiled language, or a checker that has settings or is run: TypeScript, mypy, Pyright, ty, PHPStan, Psalm "
        "or Sorbet",
        "Add a type checker, and commit its config.",
    ),
    Check(
        "SNS-04", 3, 3, "A formatter",
        "Go or Rust, or a formatter's config or dependency: Prettier, Biome, Ruff, Black, Spotless, Pint and others; "
        "or a use of `dotnet format`",
        "Add a formatter, and commit its config.",
    ),
    Check(
        "SNS-05", 2, 4, "Tests", "a file named as a test, code in a test folder, or a Rust `#[test]`",
        "Write a first test.",
    ),
    Check(
        "CI-01", 4, 3, "A CI pipeline",
        "a pipeline that runs something: GitHub Actions, GitLab, Azure, CircleCI, Jenkins, Bitbucket, Buildkite "
        "and others",
        "Add a pipeline that runs on every pull request.",
    ),
    Check(
        "CI-02", 4, 1, "CI runs the tests",
        "a CI command that runs tests, itself or through make, just, tox, pre-commit or a script",
        "Add a CI step that runs the tests.", "CI-01",
    ),
    Check(
        "CI-03", 3, 1, "CI runs a linter or type checker",
        "a CI command that lints or checks types, itself or through make, just, tox, pre-commit or a script",
        "Add a CI step that runs the linter or the type checker.", "CI-01",
    ),
    Check(
        "CI-04", 3, 2, "A git hook",
        "a hook in pre-commit, prek, Husky, Lefthook or simple-git-hooks, or a tracked script named for a git hook",
        "Run your checks before each commit. `sc init` adds the gate to your hook system.",
    ),
    Check("HYG-01", 2, 1, "A .gitignore", "a root .gitignore with a rule", "Add a .gitignore."),
    Check(
        "HYG-02", 3, 1, "Environment files are ignored", "a rule in the root .gitignore that covers .env or .env.local",
        "Add `.env` and `.env.*` to .gitignore.",
    ),
    Check(
        "HYG-03", 4, 1, "No exposed .env file",
        "`.env` and `.env.*` files that git tracks or would add, other than examples",
        "Ignore the file. If git tracks it, run `git rm --cached` on it and replace its credentials.",
    ),
    Check(
        "HYG-04", 4, 2, "No credential in MCP configs", "tokens, keys and passwords in MCP configs",
        "Revoke the credential, and put `${NAME}` in its place.",
    ),
    Check(
        "HYG-05", 2, 2, "A license", "a LICENSE or COPYING file, unless the manifest says that the code is closed",
        "Add a LICENSE file. For closed source, set the manifest's `license` to `UNLICENSED` or `proprietary`.",
    ),
    Check(
        "HYG-06", 2, 2, "No credential in harness files",
        "tokens, keys and passwords in guides, rules, skills, commands, subagents, settings and the README",
        "Revoke the credential, and name an environment variable in its place.",
    ),
    Check(
        "HYG-07", 3, 2, "A lockfile", "a lockfile, or pinned requirements, for a manifest at the root",
        "Make your package manager's lockfile, and commit it.",
    ),
    Check(
        "HYG-08", 3, 1, "MCP configs take secrets from the environment",
        "`${NAME}` in every credential that an MCP config passes",
        "Write each credential as `${NAME}`, and set that variable outside the repository.",
    ),
)  # fmt: skip
BY_ID = {check.id: check for check in CHECKS}

FINDINGS = {
    "guide.missing_path": ("A guide names a path that does not exist", "Correct the path, or drop the mention."),
    "guide.missing_task": ("A guide names a script or target that does not exist", "Correct the command."),
    "rule.unmatched_globs": ("A rule's globs match no file", "Correct the globs, or delete the rule."),
    "context.heavy": (
        "Much context is loaded on every turn",
        "Move what only some tasks need to scoped rules or skills.",
    ),
}
"""The unscored findings, each with its summary and remedy."""
