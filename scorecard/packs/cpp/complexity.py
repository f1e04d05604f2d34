"""The functions of C and C++. lizard reads them, since macros defeat a grammar; what it misreads is rewritten first."""

import re

from scorecard.base.files import text_of
from scorecard.base.model import Function
from scorecard.checks.complexity import counted, with_own_lines
from scorecard.job import Job
from scorecard.syntax import MAX_BYTES, too_large

_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:[^"\\\n]|\\.)*+"|\b\d\w*(?:'\w+)+|'(?:[^'\\\n]|\\.){1,4}'""", re.S
)
_CONDITIONAL = re.compile(r"[ \t]*#[ \t]*(if|el|endif)")
_CONSTRAINT = re.compile(r"(\)\s*(?:const\b\s*)?(?:noexcept\b\s*)?)(requires\b[^{;]*)")


def functions(job: Job, path: str) -> list[Function]:
    if len(data := job.tree.read(path)) > MAX_BYTES:
        raise too_large(path)
    text = _one_branch(code_of(data))
    text = _CONSTRAINT.sub(lambda found: found[1] + _line_breaks(found[2]), text)
    text = re.sub(r"\b(?:and|or)\b", "||", text)
    return with_own_lines(path, counted.spans(text, ".cpp"))


def code_of(data: bytes) -> str:
    """The text without comments, and with empty strings. Each line keeps its number."""
    text = text_of(data).replace("\r\n", "\n")
    return _NOT_CODE.sub(lambda found: ('""' if found[0][0] != "/" else " ") + _line_breaks(found[0]), text)


def conditional_lines(text: str) -> set[int]:
    """The lines that the preprocessor may leave out. An include guard leaves nothing out."""
    guarded = re.match(r"\s*#\s*(?:ifndef\s+|if\s*!\s*defined\W*)(\w+)\W*#\s*define\s+\1\b", text)
    depth, found = -bool(guarded), set()
    for number, line in enumerate(text.split("\n"), 1):
        if directive := _CONDITIONAL.match(line):
            depth += {"if": 1, "el": 0, "endif": -1}[directive[1]]
        elif depth > 0:
            found.add(number)
    return found


def _one_branch(text: str) -> str:
    """Blank the directives, which are no decisions, and each `#else` branch that opens or closes a brace again."""
    lines = text.split("\n")
    starts: list[int | None] = []  # For each open conditional, where its current later branch starts.
    for number, line in enumerate(lines):
        if not (directive := _CONDITIONAL.match(line)):
            continue
        if directive[1] != "if" and starts and (start := starts.pop()) is not None:
            branch = "".join(lines[start:number])
            if branch.count("{") != branch.count("}"):
                lines[start:number] = [""] * (number - start)
        if directive[1] != "endif":
            starts.append(number if directive[1] == "el" else None)
        lines[number] = "#pragma \\" if line.endswith("\\") else ""
    return "\n".join(lines)


def _line_breaks(text: str) -> str:
    return "\n" * text.count("\n")
