"""How much an assertion demands. One scale serves every language, since their libraries share a vocabulary."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from scorecard.checks.weakening.units import Assertion, is_literal, tokens

NOTHING, SOMETHING, TRUTH, PART, EXACT = range(5)

Words = Sequence[str]

_PREFIX = re.compile(
    r"^(?:debug|assert|expect|require|should|resolves|rejects|that|to|be(?!tween)|is(?!instance)|have|deep|strict)*"
)
_BOOLEAN = ("", "true", "truef", "ok", "false", "falsef", "notok")
_VERBS = (
    (r"not(?:null|nil|none|empty|undefined|equal|eq|same|tobe|toequal|strictequal|zero)", SOMETHING),
    (r"ne$|defined|present|exist", SOMETHING),
    (r"truthy|falsy|called$|calledonce$|error$|err$", TRUTH),
    (r"almost|close|approx|indelta|inepsilon|contain|include|match(?!.*snapshot)|regex|in$|notin$|instance|type|a$|an$"
     r"|greater|less|above|below|least|most|between|start|end|len|size|property|subset|anycall"
     r"|positive|negative", PART),
    (r"eq|same|null|nil|none|undefined|exactly|empty|zero|called.*with|calledtimes|snapshot|elementsmatch", EXACT),
)  # fmt: skip
_RAISES = re.compile(r"raises|throw|warns|panics|rejects$")
_ANY_ERROR = ("Exception", "BaseException", "Throwable", "RuntimeException", "Error", "Warning")
_WILDCARDS = {"ANY", "anything", "any", "objectContaining", "stringContaining", "arrayContaining", "approx"}
_PARTIAL = frozenset(
    """in contains Contains includes startswith startsWith starts_with HasPrefix endswith endsWith ends_with HasSuffix
    isinstance instanceof isclose allclose matches""".split()
)
_EQUALITY = {"equals", "Equal", "DeepEqual", "deepEqual", "Diff", "Is", "array_equal", "is_none"}
_EMPTY = {("True",), ("False",), ("true",), ("false",), ("[", "]"), ("{", "}"), ('""',), ("0",)}


class Demand(NamedTuple):
    level: int | None  # None for a helper, whose demands are unknown.
    slack: float | None = None  # A bound or a tolerance. More is looser.
    as_truth: bool = False  # `x == []` asks what `not x` does.


def is_looser(old: Assertion, new: Assertion) -> bool:
    was, now = demand(old), demand(new)
    if now.level == NOTHING or was.level is None or now.level is None:
        return now.level == NOTHING and was.level != NOTHING
    if now.level != was.level:
        return now.level < was.level and not (was.as_truth and now.level == TRUTH)
    if was.slack is not None and now.slack is not None:
        return now.slack > was.slack
    return _alternatives(new) > _alternatives(old)


def _alternatives(assertion: Assertion) -> int:
    return sum(word in ("or", "||") for word in assertion.words)


def demand(assertion: Assertion) -> Demand:
    name = re.sub(r"[^a-z]", "", assertion.verb.lower())
    verb = _PREFIX.sub("", name)
    arguments = [tokens(argument) for argument in assertion.arguments]
    if _RAISES.search(name):
        return _raising(arguments, verb)
    if verb in _BOOLEAN and len(arguments) == 1:
        return _condition(arguments[0], negated=verb.startswith(("false", "not")))
    level = next((level for pattern, level in _VERBS if re.match(f"(?:{pattern})", verb)), None)
    if level is None and (not verb or re.search("equal", verb)):
        level = EXACT
    if level == EXACT and len(arguments) > 1:
        return _equality(arguments)
    return Demand(level, _slack(verb, arguments) if level == PART else None)


def _raising(arguments: Sequence[Words], verb: str) -> Demand:
    """Any error, an error of one type, or one with a certain message."""
    words = [word for argument in arguments for word in argument]
    if verb.startswith(("not", "doesnot")):
        return Demand(SOMETHING)
    if any(word == "message" and then == ":" for word, then in pairwise(words)):
        return Demand(EXACT)
    if not words or any(word in _ANY_ERROR for word in words):
        return Demand(PART if any(word[0] == '"' for word in words) else TRUTH)
    return Demand(EXACT if "match" in words or "regex" in verb or words[0][0] in '"/' else PART)


def _equality(sides: Sequence[Words]) -> Demand:
    words = [word for side in sides for word in side]
    if sides[0] == sides[1] or not any(map(str.isidentifier, words)):
        return Demand(NOTHING)
    if len(sides) == 3 and (delta := _number(sides[2])) is not None:
        return Demand(PART, delta)
    if any(word in _WILDCARDS and before != "as" for before, word in pairwise(["", *words])):  # Not `as any`.
        return Demand(PART, _tolerance(words, 1e-6))
    return Demand(EXACT, as_truth=any(tuple(side) in _EMPTY for side in sides[:2]))


def _condition(words: Words, *, negated: bool) -> Demand:
    """What it takes for the words to be true, or false if negated."""
    while words[:1] == ("(",) and not any(index for index, _ in _outermost(words) if index < len(words) - 1):
        words = words[1:-1]
    if len(parts := _split(words, ("&&", "and") if negated else ("||", "or"))) > 1:
        return Demand(min(PART, *(_condition(part, negated=negated).level or 0 for part in parts)))
    if len(parts := _split(words, ("||", "or") if negated else ("&&", "and"))) > 1:
        return Demand(max(_condition(part, negated=negated).level or 0 for part in parts))
    if len(words) == 1 and (is_literal(words[0]) or words[0].lower() in ("true", "false")):
        return Demand(NOTHING if (words[0].lower() in ("false", "0")) == negated else None)
    if words[:1] in (("not",), ("!",)):
        return _condition(words[1:], negated=not negated)
    return _comparison(words, negated) or _predicate(words, negated)


def _comparison(words: Words, negated: bool) -> Demand | None:
    for index, word in _outermost(words):
        left, right = words[:index], words[index + 1 :]
        if word in ("==", "===", "is", "!=", "!=="):
            differs = word[0] == "!" or (word == "is" and right[:1] == ("not",))
            return _equality([left, right]) if differs == negated else Demand(SOMETHING)
        if word in ("<", "<=", ">", ">=") and left[-1:] != (":",):
            sign = 1 if (word[0] == "<") != negated else -1
            upper, lower = _number(right), _number(left)
            return Demand(PART, sign * upper if upper is not None else None if lower is None else -sign * lower)
    return None


def _predicate(words: Words, negated: bool) -> Demand:
    if not _EQUALITY.isdisjoint(words):
        return Demand(SOMETHING if negated else EXACT)
    if not _PARTIAL.isdisjoint(words):
        return Demand(PART, _tolerance(words, None))
    return Demand(SOMETHING if {"is_some", "isPresent", "hasattr"}.intersection(words) else TRUTH)


def _slack(verb: str, arguments: Sequence[Words]) -> float | None:
    words = [word for argument in arguments for word in argument]
    last = _number(arguments[-1]) if arguments else None
    if re.match("almost|closeto", verb):  # Their third argument counts decimal places.
        places = _number(arguments[2][-1:]) if arguments[2:] and "delta" not in words else None
        return _tolerance(words, 10 ** -min(abs(places if places is not None else 7 if verb[0] == "a" else 2), 300))
    if last is not None and re.match("less|below|most|indelta|inepsilon|greater|above|least", verb):
        return -last if re.match("greater|above|least", verb) else last
    return _tolerance(words, None)


def _tolerance(words: Words, default: float | None) -> float | None:
    names = ("rel", "abs", "rtol", "atol", "delta", "rel_tol", "abs_tol", "epsilon")
    given = [
        _number(words[i + 2 : i + 3]) for i, word in enumerate(words[:-2]) if word in names and words[i + 1] == "="
    ]
    return sum(filter(None, given)) if given else default


def _number(words: Words) -> float | None:
    try:
        return float("".join(words).rstrip("fFdDL")) if any(word[0].isdigit() for word in words) else None
    except ValueError:
        return None


def _outermost(words: Words) -> Iterator[tuple[int, str]]:
    """The words that no bracket encloses."""
    depth = 0
    for index, word in enumerate(words):
        depth -= word in (")", "]", "}")
        if not depth:
            yield index, word
        depth += word in ("(", "[", "{")


def _split(words: Words, separators: Words) -> list[Words]:
    cuts = [index for index, word in _outermost(words) if word in separators]
    return [words[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(words)], strict=True)]
