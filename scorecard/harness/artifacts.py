"""Which files make up a harness, and for which tool."""

import re
from collections.abc import Iterable
from functools import cached_property

from scorecard.formats.documents import toml_of
from scorecard.harness.formats import frontmatter, says_nothing
from scorecard.harness.walk import Files, shallowest

GUIDES = {
    "AGENTS.md": (),
    "CLAUDE.md": ("claude-code",),
    "GEMINI.md": ("antigravity",),
    ".claude/CLAUDE.md": ("claude-code",),
    ".claude/AGENTS.md": ("claude-code",),
    ".github/copilot-instructions.md": ("copilot",),
}
"""The root guides, in the order in which they are preferred."""

_NESTED = {"AGENTS.md": "codex", "CLAUDE.md": "claude-code", "GEMINI.md": "antigravity"}
_SKILL = r"skills/.+/SKILL\.md"
_ANTIGRAVITY = {"rule": "rules/[^/]+", "command": "workflows/[^/]+", "mcp": r"mcp_config\.json"}

# Each tool folder's tool, and the kinds of file in it. "other" earns nothing, but is searched for credentials.
LAYOUTS: dict[str, tuple[str, dict[str, str]]] = {
    ".cursor": ("cursor", {
        "rule": r"rules/.+\.mdc", "skill": _SKILL, "command": r"commands/.+\.md", "subagent": r"agents/.+\.md",
        "hooks": r"hooks\.json", "mcp": r"mcp\.json",
    }),
    ".claude": ("claude-code", {
        "rule": r"rules/.+\.md", "skill": _SKILL, "command": r"commands/.+\.md", "subagent": r"agents/.+\.md",
        "hooks": r"settings\.json",
    }),
    ".agents": ("antigravity", _ANTIGRAVITY | {"skill": _SKILL}),
    ".agent": ("antigravity", _ANTIGRAVITY | {"skill": _SKILL}),
    ".gemini": ("antigravity", {"rule": "rules/[^/]+", "command": r"commands/.+\.toml", "mcp": r"settings\.json"}),
    ".windsurf": ("windsurf", {"rule": r"rules/.+\.md", "skill": _SKILL, "command": r"workflows/.+\.md"}),
    ".continue": ("continue", {"rule": r"rules/.+\.md", "command": "prompts/[^/]+"}),
    ".devin": ("devin", {"skill": _SKILL, "hooks": r"hooks\.v1\.json|config\.json"}),
    ".clinerules": ("cline", {"rule": r"[^/]+\.md", "command": r"workflows/[^/]+\.md"}),
    ".github": ("copilot", {
        "rule": r"instructions/.+\.instructions\.md", "skill": _SKILL, "command": r"prompts/.+\.prompt\.md",
        "subagent": r"agents/[^/]+\.md", "hooks": r"hooks/[^/]+\.json",
    }),
    ".codex": ("codex", {
        "skill": _SKILL, "command": r"prompts/[^/]+\.md", "subagent": r"agents/[^/]+\.toml", "hooks": r"hooks\.json",
        "mcp": r"config\.toml",
    }),
    ".zed": ("zed", {"command": r"commands/[^/]+\.md"}),
    ".opencode": ("opencode", {"skill": _SKILL, "command": r"commands?/.+\.md", "subagent": r"agents?/.+\.md"}),
    ".vscode": ("copilot", {"mcp": r"mcp\.json"}),
}  # fmt: skip

_IN_TOOL_FOLDER = re.compile(r"(?:(.*?)/)??(" + "|".join(map(re.escape, LAYOUTS)) + r")/(.+)", re.S)
_NOT_ONLY_AGENTS = (".github", ".vscode", ".zed")
_PLUGINS = {".claude-plugin/plugin.json": ".claude", ".cursor-plugin/plugin.json": ".cursor"}


class Artifact:
    """A harness file. `shape` is where it would stand in a repository, and `path` where it is in `files`."""

    def __init__(self, files: Files, path: str, shape: str, kind: str, tools: tuple[str, ...], base: str) -> None:
        self.files = files
        self.path = path
        self.shape = shape
        self.kind = kind
        self.tools = tools
        self.base = base  # The folder that it applies to.
        self.scope = ""  # The overlay that it comes from.

    @property
    def tool(self) -> str:
        return self.tools[0] if self.tools else ""

    @property
    def label(self) -> str:
        return f"{self.scope}:{self.path}" if self.scope else self.path

    @property
    def text(self) -> str | None:
        return self.files.read(self.path)

    @cached_property
    def _parts(self) -> tuple[dict[str, str], str]:
        if not self.shape.endswith(".toml"):
            return frontmatter(self.text or "")
        meta = {key: value for key, value in (toml_of(self.text) or {}).items() if isinstance(value, str)}
        return meta, meta.get("developer_instructions") or meta.get("prompt") or ""

    @property
    def meta(self) -> dict[str, str]:
        return self._parts[0]

    @property
    def body(self) -> str:
        return self._parts[1]

    @cached_property
    def is_stub(self) -> bool:
        return self.text is not None and says_nothing(self.body)


def _classify(shape: str) -> tuple[str, tuple[str, ...], str] | None:
    """A path's kind, its tools and the folder that it applies to."""
    folder, _, name = shape.rpartition("/")
    if shape in GUIDES:
        return "guide", GUIDES[shape], ""
    if name in (".mcp.json", ".cursorrules"):
        return ("mcp", ("claude-code",), folder) if name == ".mcp.json" else ("legacy", (), folder)
    if (match := _IN_TOOL_FOLDER.fullmatch(shape)) and (found := _in_tool_folder(match[2], match[3])):
        return *found, match[1] or ""
    if name in _NESTED:
        return "rule", (_NESTED[name],), folder.removesuffix(".claude").rstrip("/")
    return None


def _in_tool_folder(home: str, rest: str) -> tuple[str, tuple[str, ...]] | None:
    tool, kinds = LAYOUTS[home]
    name = rest.rpartition("/")[2]
    if name.lower() != "readme.md" and not name.startswith("."):
        for kind, pattern in kinds.items():
            if re.fullmatch(pattern, rest):
                return kind, ("codex", tool) if (home, kind) == (".agents", "skill") else (tool,)
    if rest in _NESTED or (home in _NOT_ONLY_AGENTS and not rest.startswith("skills/")):
        return None
    return ("other", ()) if name.endswith((".md", ".mdc", ".json", ".toml")) else None


def collect(files: Files, shapes: Iterable[tuple[str, str]]) -> list[Artifact]:
    """The artifacts among (path, shape) pairs."""
    found = {shape: Artifact(files, path, shape, *kind) for path, shape in shapes if (kind := _classify(shape))}
    for shape, artifact in found.items():
        if _is_supporting_file(artifact, shape, found):
            artifact.kind = "other"
    return [found[shape] for shape in shallowest(found)]


def _is_supporting_file(artifact: Artifact, shape: str, found: dict[str, Artifact]) -> bool:
    """Whether the file only looks like a skill or a subagent: a template inside a skill, or a note in a subfolder."""
    folders = shape.split("/")[:-1]
    if artifact.kind == "skill":
        return any("/".join([*folders[:end], "SKILL.md"]) in found for end in range(1, len(folders)))
    return artifact.kind == "subagent" and folders[-1] not in ("agents", "agent") and not artifact.meta


def plugin_home(files: Files) -> str | None:
    """The tool folder that a plugin's components stand for, if this is a plugin."""
    return next((home for manifest, home in _PLUGINS.items() if manifest in files), None)


def plugin(files: Files, home: str, prefix: str = "") -> list[Artifact]:
    parts = ("skills", "commands", "agents", *(["rules"] if home == ".cursor" else []))
    shapes = [(path, f"{home}/{part}/{prefix}{path[len(part) + 1 :]}") for part in parts for path in files.below(part)]
    if "SKILL.md" in files and files.real("skills") not in files.folders:
        shapes.append(("SKILL.md", f"{home}/skills/{prefix}plugin/SKILL.md"))
    found = collect(files, shapes)
    if (hooks := "hooks/hooks.json") in files:  # They run beside those of the settings, so they keep their own shape.
        found.append(Artifact(files, hooks, prefix + hooks, "hooks", (LAYOUTS[home][0],), ""))
    return found


def discover(files: Files) -> list[Artifact]:
    """Every artifact in a folder that is laid out like a repository, a plugin or a tool's own folder."""
    name = re.split(r"[/\\]", files.root)[-1]
    if name in LAYOUTS and name != ".github":  # A repository called .github holds an organisation's defaults.
        return collect(files, ((path, f"{name}/{path}") for path in files.below("")))
    paths = files.named([*_NESTED, ".mcp.json", ".cursorrules"])
    paths += [path for folder in files.folders_named(LAYOUTS) for path in files.below(folder)]
    found = collect(files, ((path, path) for path in paths))
    if home := plugin_home(files):
        found += plugin(files, home)
    return found
