"""What the shared renderers read. Each command makes one from its validated report.

Every string is plain text: the renderers escape it. In prose, `backticks` mark code.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

Tone = Literal["good", "bad", "warn", "neutral"]
Severity = Literal["error", "warning", "info"]


class Code(NamedTuple):
    """A cell shown in a fixed-width font."""

    text: str


class ResultCell(NamedTuple):
    """A cell that states a result, such as ResultCell("good", "pass")."""

    tone: Tone
    text: str


class Bar(NamedTuple):
    """A cell drawn as a bar, `fraction` full, beside its text."""

    fraction: float
    text: str
    tone: Tone = "neutral"


Cell = str | Code | ResultCell | Bar


class Section(NamedTuple):
    """A heading, then whichever of a paragraph, a table and a list it has."""

    title: str
    text: str = ""
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()
    bullets: Sequence[Cell] = ()
    folded: bool = False  # Closed until the reader opens it.


class RuleHelp(NamedTuple):
    summary: str
    explanation: str = ""
    remedy: str = ""
    secret: bool = False  # A leaked credential. Code scanning gets only these as errors and security alerts.


class Item(NamedTuple):
    """A finding. `path` leads from the document's folder; "." is the folder as a whole."""

    rule: str
    message: str
    severity: Severity = "warning"
    path: str = "."
    line: int | None = None
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None
    symbol: str = ""
    fix: str = ""
    status: Literal["new", "existing"] | None = None
    blocking: bool = False  # It fails the run. It is listed first, and annotated as an error.
    fingerprint: str = ""  # Made from the rule, path, symbol and message when empty.
    lasting: str = ""  # An identity that also outlives a change of the message's figures.
    excerpt: tuple[int, Sequence[str]] | None = None  # The first line's number, and the lines.
    facts: Sequence[tuple[str, str]] = ()  # Named values, such as the command that reruns a test.
    # Edits that mend it: first line and column, last line and the column after it, and the new text.
    replacements: Sequence[tuple[int, int, int, int, str]] = ()
    alert: bool = True  # False keeps it out of code scanning, Code Quality and annotations.

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Badge(NamedTuple):
    label: str
    message: str
    color: str  # brightgreen, green, yellowgreen, yellow, orange, red, blue or lightgrey


class Document(NamedTuple):
    tool: str  # SARIF's driver name. Code scanning keeps each tool's alerts apart.
    title: str  # "Scorecard"
    headline: str  # "FAIL", "L3", "82/100 (B)"
    tone: Tone
    summary: str = ""  # One sentence under the headline.
    facts: Sequence[tuple[str, str]] = ()  # What was judged: ("commit", "1a2b3c4").
    sections: Sequence[Section] = ()  # Before the findings.
    items: Sequence[Item] = ()
    appendix: Sequence[Section] = ()  # After the findings.
    rules: Mapping[str, RuleHelp] = {}
    folder: str = "."  # Where the items' paths lead from, on disk.
    prefix: str = ""  # That folder from the repository's root, with a trailing slash.
    complete: bool = True  # False when something could not run.
    properties: Mapping[str, Any] = {}  # SARIF's runs[0].properties.

    def help(self, rule: str) -> RuleHelp:
        return self.rules.get(rule) or RuleHelp(rule)

    def by_urgency(self) -> list[Item]:
        """The findings, most urgent first, for renderers that have room for only some."""
        return sorted(self.items, key=self._urgency)

    def _urgency(self, item: Item) -> tuple[bool, bool, bool, int]:
        rank = ("error", "warning", "info").index(item.severity)
        return not item.blocking, item.status == "existing", not self.help(item.rule).secret, rank
