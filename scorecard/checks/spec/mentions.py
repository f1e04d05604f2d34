"""The files and items that free text names. Prose that only looks like one is left out."""

import re
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

FUNCTION, TYPE, CLASS, STRUCT, ENUM, INTERFACE, CONSTANT = (
    "function",
    "type",
    "class",
    "struct",
    "enum",
    "interface",
    "const",
)

_KINDS = {
    **dict.fromkeys(("fn", "def", "func", "function", "method"), FUNCTION),
    **dict.fromkeys(("trait", "interface"), INTERFACE),
    "type": TYPE,
    "class": CLASS,
    "record": CLASS,
    "struct": STRUCT,
    "enum": ENUM,
    "const": CONSTANT,
}
_WORDS = "|".join(_KINDS)
_ITEM = re.compile(
    rf"(?<![\w./$-])(?P<word>(?i:{_WORDS}))[ \t]+(?!(?:{_WORDS})[ \t]+`?\w)(?:\(\w+ \*?\w+\) )?(?P<open>\*\*|`)?"
    r"(?P<owner>(?:\w+(?:::|\.))*)(?P<name>[^\W\d]\w*)(?![\w/-]|\.\w)(?P<call>\()?"
)
_ENGLISH = frozenset(
    """a an the of is are be to in on at by for from with without as and or not if that which who when where while it
    its this these those each every any all no must should shall will can may has have does do we you i name names
    here there main signature signatures definition definitions declaration declarations keyword syntax item items
    called named takes returns body pointer field fields variant variants type types alias aliases extends implements
    self new""".split()
)
_BUILT_IN = frozenset(
    """str int float bool bytes list dict set tuple object None Any Optional string String number boolean void null
    undefined Promise Array Date Error error Exception Option Result Vec List Map Integer u8 u16 u32 u64 usize i8 i16
    i32 i64 isize f32 f64 int32 int64 float64 char long double JSON UUID URL ID API HTTP CLI JavaScript
    TypeScript""".split()
)
_FILE = re.compile(r"(?:[\w@.*+\[\]-]+/)+[\w@.*+\[\]-]*\.[A-Za-z]\w*")
_NOT_A_FOLDER = re.compile(r"(?:[\w-]+\.)+(?:com|org|net|io|dev|in|js|g|e)\.?/|@|path/to/", re.IGNORECASE)


class NamedItem(NamedTuple):
    word: str
    name: str

    @property
    def kind(self) -> str:
        return _KINDS[self.word]


def files(text: str) -> dict[str, int]:
    """Each relative path with a folder and an extension, and the line that first names it."""
    found: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        for token in re.split(r"[\s`\"'“”‘’(),;|]+", line):  # noqa: RUF001
            token = re.sub(r"^([*_]{1,2})(.*)\1(?=\W*$)", r"\2", token[:500])
            path = re.split(r"[:#]", token)[0].rstrip(".!?]").removeprefix("[")
            if "://" not in token and _FILE.fullmatch(path) and not _NOT_A_FOLDER.match(path):
                found.setdefault(path.removeprefix("./"), number)
    return found


def items(text: str) -> dict[NamedItem, int]:
    found: dict[NamedItem, int] = {}
    fenced = False
    for number, line in enumerate(text.split("\n"), 1):
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        else:
            for item in _in_example(line) if fenced else _in_prose(line):
                found.setdefault(item, number)
    return found


def _in_prose(line: str) -> Iterator[NamedItem]:
    ticks = [tick.start() for tick in re.finditer("`", line)]
    for match in _ITEM.finditer(line):
        word, name = match["word"].lower(), match["name"]
        in_code = bisect(ticks, match.start()) % 2 == 1
        if name not in _BUILT_IN and (in_code or match["call"] or _reads_as_code(match, line.startswith("#"))):
            yield NamedItem(word, name)


def _reads_as_code(match: re.Match[str], in_heading: bool) -> bool:
    """`fn` is no English word, so what follows is a name. After `type`, only a word that looks like a name is."""
    word, name = match["word"], match["name"]
    if match["open"] == "`" or "_" in name or re.search("[a-z][A-Z]", name):
        return True
    if name.lower() in _ENGLISH or len(name) == 1 or word != word.lower() or word == "record":
        return False
    if word in ("fn", "def", "func"):
        return True
    return name[0].isupper() and _KINDS[word] != FUNCTION and not (in_heading and word == "type")


def _in_example(line: str) -> Iterator[NamedItem]:
    """A block of code shows declarations, but also how they are used: its variables and tests are not items."""
    if match := _ITEM.search(line):
        word, name, lead = match["word"], match["name"], line[: match.start()]
        declares = re.fullmatch(
            r"\s*(?:(?:pub|public|export|default|async|static|abstract|final|const|unsafe|enum) +)*", lead
        )
        local = word == "const" and not name.isupper() and "export" not in lead
        if declares and word in _KINDS and word != "method" and not local and not re.match(r"main$|_|[Tt]est", name):
            yield NamedItem(word, name)
