"""The tables of what replay.py has measured."""

import re
import statistics
from collections import Counter

from timing import heading, row

# The first pattern that a reason matches names its sort.
REASONS = {
    "most of the suite is affected": "most of the suite",
    "a failure had to be confirmed": "confirmed|ran again",
    "an import changes a library": "changes a library|other libraries",
    "a library keeps what changed": "library",
    "start-up uses what changed": "every test can depend|runner reads",
    "settings or packages": "settings|interpreter|package",
    "every test was selected, or other": "",
}
COUNTS = "Commits", "With code", "Ran none", "Ran all", "Blocked", "Broken", "Of those failing", "Wrong verdicts"


def by_commit(kept, tool):
    """A tool's measurements, without the first, which starts from nothing."""
    return [kept[tool][commit] for commit in kept["commits"][1:]]


def plain_seconds(kept):
    """Of one plain run. A commit that was not timed counts as the mean of the timed ones on either side."""
    times = [kept["plain"].get(commit, {}).get("cpu") for commit in kept["commits"]]

    def near(index):
        sides = (next(filter(None, side), None) for side in (times[index::-1], times[index:]))
        return statistics.mean(filter(None, sides))

    return statistics.mean(map(near, range(1, len(times))))


def ratios(kept):
    """Of `sc` to plain, of `sc` to the rival, and of the median run of every test to plain."""
    cost, plain = mean_cpu(by_commit(kept, "sc")), plain_seconds(kept)
    rival = mean_cpu(by_commit(kept, "rival")) if "rival" in kept else None
    whole = [kept["sc"][kept["commits"][0]], *filter(ran_all, by_commit(kept, "sc"))]
    return cost / plain, rival and cost / rival, statistics.median(each["cpu"] for each in whole) / plain


def mean_cpu(samples):
    return statistics.mean(each["cpu"] for each in samples)


def ran_all(sample):
    return sample["selected"] >= sample["total"] > 0


def counts(kept):
    """In the order of COUNTS. A merged commit on which no command failed is taken to pass."""
    commits, truth = by_commit(kept, "sc"), kept["plain"] | kept.get("truth", {})
    broken = [each for commit in commits for each in commit["broken"]]
    wrong = sum(sample["failed"] != truth.get(name, sample)["failed"] for name, sample in kept["sc"].items())
    return [
        len(commits),
        sum(each["has_code"] for each in commits),
        sum(not each["selected"] for each in commits),
        sum(map(ran_all, commits)),
        sum(each["exit"] != 0 for each in commits),
        len(broken),
        sum(each["fails"] for each in broken),
        wrong + sum(each["sc"]["failed"] != each["fails"] for each in broken),
    ]


def shown(value):
    return "" if value is None else f"{value:.2f}"


def report(results):
    if not results:
        return
    print(heading("Project", *COUNTS, "Plain, s", "`sc` ÷ plain", "`sc` ÷ rival", "Running all ÷ plain"))
    for name, kept in results.items():
        print(row(name, *counts(kept), f"{plain_seconds(kept):.1f}", *map(shown, ratios(kept))))
    totals = map(sum, zip(*map(counts, results.values()), strict=True))
    columns = (list(filter(None, each)) for each in zip(*map(ratios, results.values()), strict=True))
    means = (statistics.geometric_mean(each) if each else None for each in columns)
    print(row("Sum, or geometric mean", *totals, "", *map(shown, means)))
    whole = (each for kept in results.values() for each in by_commit(kept, "sc") if ran_all(each))
    reasons = Counter(next(sort for sort, text in REASONS.items() if re.search(text, each["reason"])) for each in whole)
    print("\nWhy every test ran:", ", ".join(f"{sort}: {count}" for sort, count in reasons.most_common()) or "never")
