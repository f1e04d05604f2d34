"""The items that a source file declares, for the spec gate."""

import re
from collections.abc import Iterator

from scorecard.base.files import text_of
from scorecard.checks.spec.items import DeclaredItem
from scorecard.checks.spec.mentions import CONSTANT, ENUM, FUNCTION, STRUCT, TYPE
from scorecard.job import Job

_C_TYPE = re.compile(r"\b(class|struct|enum|union)\s+(?:class\s+)?(?:[A-Z_]+\s+)?(\w+)\s*(?:final\s*)?[:{]")
_C_OTHER = (
    (re.compile(r"\btypedef\b[^;{]*(?:\{[^}]*\}[^;{]*?)?\b(\w+)\s*;|\busing\s+(\w+)\s*="), (TYPE, STRUCT, ENUM)),
    (re.compile(r"#\s*define\s+(\w+)|\bconst(?:expr)?\b[^;=(){}]*\b(\w+)\s*(?:\[\w*\]\s*)?="), (CONSTANT,)),
)


def declared(job: Job, path: str) -> Iterator[DeclaredItem]:
    """C and C++ have no grammar here: lizard finds the functions, and patterns the rest."""
    import lizard

    source = text_of(job.tree.read(path))
    code = re.sub(r"//[^\n]*|/\*.*?\*/", " ", source, flags=re.DOTALL)
    for function in lizard.analyze_file.analyze_source_code(path, source).function_list:
        name = function.name.rpartition("::")[2]
        yield DeclaredItem(
            name, (FUNCTION,), not re.search(rf"^static\b(?! inline)[^;{{(]*\b{re.escape(name)}\(", code, re.M)
        )
    yield from (DeclaredItem(name, (word, TYPE), True) for word, name in _C_TYPE.findall(code))
    yield from (
        DeclaredItem("".join(names), kinds, True) for pattern, kinds in _C_OTHER for names in pattern.findall(code)
    )
