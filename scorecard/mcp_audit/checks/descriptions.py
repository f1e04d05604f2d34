"""Whether a name or a description tells a model anything.

These tests count words. They find text that says nothing, and cannot tell whether a sentence is true.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from scorecard.mcp_audit.model import ServerTool
from scorecard.mcp_audit.tools import words
from scorecard.secrets.values import randomness

_LONGEST = 4000
_MOST_COMPARED = 200  # Each tool is compared with every other.
# Scripts that put no spaces between words (Thai, kana, Han) count by the character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
_GRAMMAR = frozenset(
    re.findall(
        r"\w+",
        "the an of to in on at by for from with and or is are be it its this that these which as you your can will "
        "do does when if so very some any",
    )
)
_EMPTY = _GRAMMAR | frozenset(
    re.findall(
        r"\w+",
        "tool tools function functions func fn thing things stuff something anything useful helpful use used uses "
        "perform performs operation operations action actions description descriptions desc here goes todo tbd fixme "
        "wip placeholder filler padding dummy foo bar baz qux blah whatever no none provided available needed",
    )
)
# Real descriptions use these too, so they make filler only when little else is said. See `_is_vague`.
_GENERAL = frozenset(
    re.findall(
        r"\w+",
        "way work handle case situation scenario call need request requested process execute produce give given back "
        "return provide allow enable help get result response input output data information value parameter task "
        "utility feature functionality capability designed what many much different all wide range variety user",
    )
)
_PRAISE = frozenset(
    re.findall(
        r"\w+",
        "powerful flexible versatile robust comprehensive convenient reliable efficient great excellent well various "
        "appropriate relevant corresponding necessary desired expected supposed whenever properly correctly "
        "successfully efficiently effectively reliably seamlessly easily accordingly",
    )
)
_LOREM = re.compile(r"lorem ipsum dolor|dolor sit amet|quick brown fox jumps", re.IGNORECASE)
# No vowel, one letter repeated, or a run along the keyboard. Acronyms are in capitals and are spared.
_KEYBOARD = re.compile(r"[b-df-hj-np-tv-xz]{5,}$|.*(.)\1{3}|.*(?:asdf|qwer|zxcv|hjkl|uiop|abcde)")


def _words(text: str) -> list[str]:
    return _WORD.findall(text[:_LONGEST])


def _is_word(word: str) -> bool:
    return (len(word) > 1 or not word.isascii()) and len(word) < 50 and not _KEYBOARD.match(word)


def _is_gibberish(written: list[str]) -> bool:
    """Whether the letters follow each other as chance would have it. Dutch, Polish and Swahili stay well under this."""
    if not all(map(str.isascii, written)):
        return False
    lower = [word.encode() for word in written if not word.isupper()]  # Acronyms look random.
    pairs = sum(len(word) - 1 for word in lower)
    return pairs >= 40 and sum(randomness(word.lower()) for word in lower) > 0.4 * pairs


def _singulars(word: str) -> tuple[str, ...]:
    return word, word.removesuffix("s"), word.removesuffix("es")


def _is_vague(distinct: set[str]) -> bool:
    """Whether a sentence would fit any tool, as "A powerful utility that handles many cases well" does."""
    said = distinct - _GRAMMAR
    specific = [word for word in said - _EMPTY - _PRAISE if _GENERAL.isdisjoint(_singulars(word))]
    return len(said) >= 6 and not said.isdisjoint(_PRAISE) and len(specific) <= len(said) / 5


@lru_cache(maxsize=4096)
def is_filler(text: str) -> bool:
    """Whether a text only takes up room: a placeholder, keyboard noise, vague praise, or a few words repeated."""
    if not text.strip():
        return False
    written = _words(text)
    real = [word.lower() for word in written if _is_word(word)]
    distinct = set(real)
    if distinct <= _EMPTY or _is_vague(distinct) or _LOREM.search(text) or _is_gibberish(written):
        return True
    # A list of values such as "x, y or z" is short. Padding is long, and mostly noise or repetition.
    few_words = len(written) >= 8 and len(distinct) <= len(written) / 3
    few_letters = len("".join(distinct)) <= len("".join(written)) / 4
    return len(distinct) < 12 and (few_words or few_letters)


def length(text: str) -> int:
    """In UTF-16 units, as mcp-scorecard counts it, but a run of dots or spaces counts as one."""
    return len(re.sub(r"(.)\1{3,}", r"\1", text, flags=re.DOTALL).encode("utf-16-le", "surrogatepass")) // 2


def says_something(text: str) -> bool:
    return bool(text.strip()) and not is_filler(text)


def _stems(found: list[str]) -> set[str]:
    """Cut words short, so that `deletes` and `delete`, or `entity` and `entities`, count as one."""
    return {word.lower().removesuffix("s")[:5] for word in found if _is_word(word) and word.lower() not in _EMPTY}


def words_added(tool: ServerTool) -> int:
    """How many different words the description adds to the name. "Merge a pull request" adds none."""
    return len(_stems(_words(tool.description)) - _stems(words(tool.name)))


def misplaced(tools: Sequence[ServerTool]) -> dict[str, str]:
    """The tools whose description fits another tool's name better than their own, each with that other name.

    One such tool proves little, as descriptions mention their neighbours. So there are none unless half are like that.
    """
    compared = tools[:_MOST_COMPARED]
    names = {tool.name: _stems(words(tool.name)) for tool in compared}
    uses = Counter(stem for stems in names.values() for stem in stems)
    names = {name: {stem for stem in stems if uses[stem] < len(names)} for name, stems in names.items()}
    found = {}
    for tool in compared:
        opening = _stems(_words(re.split(r"\.\s|\n", tool.description.strip(), maxsplit=1)[0]))
        fits = {name: len(stems & opening) / (len(stems) or 1) for name, stems in names.items()}
        best = max(fits, key=fits.__getitem__)
        if fits[best] > fits[tool.name]:
            found[tool.name] = best
    return found if len(found) >= max(2, len(compared) / 2) else {}


def template(tool: ServerTool) -> str:
    """The description without the tool's own name, to find one text that is pasted on several tools."""
    own_name = rf"(?<!\w){re.escape(tool.name)}(?!\w)"
    return " ".join(re.sub(own_name, "", tool.description[:_LONGEST]).lower().split())


def is_opaque(name: str) -> bool:
    """Whether a name is like `tool_1` or `do_thing`."""
    return all(len(word) == 1 or word.isdigit() or word in _EMPTY for word in words(name))
