"""Markup as the rules see it, whether it was HTML or JSX."""

from collections.abc import Iterator
from dataclasses import dataclass, field

UNKNOWN = "\ue000"
"""In a value or a text, it stands for what only the running program knows."""


@dataclass(eq=False)
class Tag:
    name: str  # Empty for a component, which may render anything.
    line: int
    attributes: dict[str, str]
    parent: "Tag | None" = None
    children: list["Tag"] = field(default_factory=list)
    text: str = ""  # Its own, without its children's.
    style: dict[str, str] = field(default_factory=dict)  # The declarations that apply to it.
    spreads: bool = False  # It takes further attributes from a value.
    group: int = 0  # Tags of one group are surely shown together.

    def has(self, *names: str) -> bool:
        """Whether one of these attributes has, or may have, a value that is not blank."""
        return self.spreads or any(self.attributes.get(name, "").strip() for name in names)

    def word(self, name: str) -> str:
        return self.attributes.get(name, "").strip().lower()

    def upward(self) -> Iterator["Tag"]:
        tag: Tag | None = self
        while tag:
            yield tag
            tag = tag.parent

    @property
    def is_hidden(self) -> bool:
        hidden = "hidden" in self.attributes or self.word("aria-hidden") == "true"
        return hidden or self.style.get("display") == "none"


def longhands(name: str, value: str) -> list[tuple[str, str]]:
    """The properties that the rules read. A `background` with more than a colour reads as no known colour."""
    if name == "background":
        return [("background-color", value), ("background-image", "none")]
    if name == "font":
        return [("font-size", value), ("font-weight", "bold" if "bold" in value else "normal")]
    read = ("color", "background-", "font-size", "font-weight", "display", "position", "--")
    return [(name, value)] if name.startswith(read) else []
