"""Telling a routine waiver of a minor rule from one that gets a pass. A rule that finds bugs is never minor."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate

from scorecard.base.paths import above, folder_of
from scorecard.checks.weakening.language import LINTER, Language, languages_of, searched_text, settings_of
from scorecard.git.tree import Tree
from scorecard.job import Job

PRECEDENTS = 3


def not_routine(job: Job, base: Tree, path: str, check: str, numbers: Iterable[int]) -> Iterator[int]:
    """Of the lines that have a new mark for `check`, those that need a look.

    On new code, a waiver is routine where the project often made the like. On code that was there, it hides a finding
    that should have been fixed, unless this very change brings the finding by asking more of the checker.
    """
    [language, *_] = languages_of(job, path)
    lines = searched_text(job, job.tree, path).split(b"\n")
    earlier = searched_text(job, base, job.change.origin(path, base) or path).split(b"\n")
    had, has = (Counter(map(without_comment, side)) for side in (earlier, lines))
    usual = cache(lambda: Counter(_waived_in(job, base, code_near(job, base, path), language, check)))
    is_habit = cache(lambda: check == LINTER and _waives_lint_rules(job, base, language))
    asks_more = cache(lambda: _asks_more(job, base, language.checkers[check]))

    def has_precedent(rule: bytes) -> bool:
        return usual()[rule] >= PRECEDENTS or (re.fullmatch(language.style_rules, rule) is not None and is_habit())

    for number in numbers:
        rules = _only_waived(job, language, check, lines[number - 1])
        code = next(filter(None, map(without_comment, lines[number - 1 : number + 1])), b"")
        if rules and all(re.fullmatch(language.interface_rules, rule) for rule in rules) and is_habit():
            continue
        is_minor = bool(rules) and all(re.fullmatch(language.minor_rules, rule) for rule in rules)
        if not (is_minor and (asks_more() if has[code] <= had[code] else all(map(has_precedent, rules)))):
            yield number


def code_near(job: Job, base: Tree, path: str) -> Iterator[str]:
    """The base's product code in the file's folder, and in the folders above it."""
    folders = set(above(path))
    return _product_code(job, (each for each in base if folder_of(each) in folders))


def _product_code(job: Job, paths: Iterable[str]) -> Iterator[str]:
    return (path for path in paths if job.owns(path) and job.pack_of(path) and not job.scope.is_test(path))


def without_comment(line: bytes) -> bytes:
    return re.split(rb"(?:^|\s)(?:#|//)", line, maxsplit=1)[0].strip()


def _waived(job: Job, language: Language, check: str, text: bytes) -> list[bytes]:
    lists = re.findall(language.line_waivers[check], text, re.MULTILINE) if check in language.line_waivers else []
    return [rule for listed in lists for rule in rules_in(job, language, check, listed)]


def rules_in(job: Job, language: Language, check: str, listed: bytes) -> list[bytes]:
    rules = re.findall(rb"[^\s,]+", listed)
    return [language.rule_code(job, rule) for rule in rules] if check == LINTER else rules


def _only_waived(job: Job, language: Language, check: str, line: bytes) -> list[bytes]:
    """The rules that the line waives. It gives none if the line has another kind of mark for that check too."""
    rules = _waived(job, language, check, line)
    rest = re.sub(language.line_waivers[check], b"", line) if rules else b""
    return [] if any(re.search(each.pattern, rest) for each in language.silencers if each.check == check) else rules


def _waived_in(job: Job, base: Tree, paths: Iterable[str], language: Language, check: str) -> Iterator[bytes]:
    return (rule for path in paths for rule in _waived(job, language, check, searched_text(job, base, path)))


def _waives_lint_rules(job: Job, base: Tree, language: Language) -> bool:
    """Whether the project's product code often waived a rule of its linter for one line."""
    own = (path for path in _product_code(job, base) if languages_of(job, path) == [language])
    counts = (len(re.findall(language.line_waivers[LINTER], searched_text(job, base, path), re.M)) for path in own)
    return any(total >= PRECEDENTS for total in accumulate(counts))


def _asks_more(job: Job, base: Tree, checkers: str) -> bool:
    """Whether the change makes the settings of one of these tools stricter, or asks for another version of one."""
    from scorecard.checks.weakening import settings

    changed = [path for path in job.changed or () if job.owns(path)]
    kinds = {path: kind for path in changed if (kind := settings_of(job, path))}
    if any(re.search(checkers, f"{path} {key}") for path, key in settings.tightened(job, base, kinds)):
        return True
    manifests = (path for path in changed if path in kinds or re.search(r"requirements|pre-commit-config", path))
    asked = ([_versions(tree.get(path) or b"", checkers) for tree in (base, job.tree)] for path in manifests)
    return any(after - before for before, after in asked)


def _versions(manifest: bytes, tools: str) -> set[bytes]:
    """A hook's version is on the line after its repository, or in the comment beside its commit."""
    version = rf"(?:{tools})[\w./@-]*(?:\s+rev(?:: \w+ +# frozen)?)?[\"' :=<>~^]+v?\d+\.[\d.]+".encode()
    return set(re.findall(version, re.sub(rb"(?m)(?:^|\s)#(?! frozen).*", b"", manifest)))
