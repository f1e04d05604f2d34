"""The values of an audit. They are named tuples, which load quickly: a server is started before anything heavy."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from scorecard.base.shapes import obj

Json = dict[str, Any]

NOTHING: Mapping[str, str] = MappingProxyType({})
PROFILES = ("all", "security", "quality", "agent-ready")
FAIL_ON = ("none", "error", "warning")


class Target(NamedTuple):
    """What to audit. Exactly one of `argv`, `url` and `saved` is set."""

    name: str
    version: str = ""
    argv: tuple[str, ...] = ()
    url: str = ""
    saved: Json | None = None
    cwd: Path | None = None
    env: Mapping[str, str] = NOTHING
    headers: Mapping[str, str] = NOTHING
    package: Path | None = None  # Where the server's own tests would be.
    source: Path | None = None  # The user's file that stands for the server, for SARIF.


class Options(NamedTuple):
    args: tuple[str, ...] = ()  # The words after `--`.
    env: Mapping[str, str] = NOTHING
    headers: Mapping[str, str] = NOTHING
    timeout: float = 30
    profile: str = "all"
    site: bool = False  # Score a URL on loopback as a public site.
    commands: bool = True  # May the caller choose a command line?


class ServerTool(NamedTuple):
    name: str
    description: str
    input: Any
    output: Any
    hints: Json
    raw: Json
    oversize: bool = False  # Too large or deep to walk: its schemas were dropped.

    @property
    def parameters(self) -> Json:
        return obj(self.input, "properties")


class AuditFinding(NamedTuple):
    rule: str
    message: str
    tool: str | None = None
    extent: float = 1  # The share of its rule's cost that applies, such as 0.25 for one parameter of four.


class Manifest(NamedTuple):
    """What is kept of the manifest tool's reply: which of its two lists are filled, never their content."""

    filled: tuple[str, ...] = ()
    problem: str = ""


class Listing(NamedTuple):
    """Everything that a server told us."""

    tools: Sequence[ServerTool] = ()
    resources: Sequence[Any] = ()
    templates: Sequence[Any] = ()
    prompts: Sequence[Any] = ()
    manifest: Manifest = Manifest(problem="was not called, because a saved list runs no code")
    name: str = ""
    version: str = ""
    protocol: str = ""
    instructions: str = ""
    startup_ms: int | None = None
    list_ms: int | None = None
    findings: Sequence[AuditFinding] = ()


class Rating(NamedTuple):
    """One check's answer."""

    score: int
    summary: str
    details: Sequence[str] = ()
    fix: str = ""  # Shown only when the score is under 10.
